"""Reading a labeling config, and adding Suffice's tags to it.

Suffice changes nothing but a project's labeling config and instructions, and these facts explain their form. They are
from the source of Label Studio 1.23.2, whose paths here are within `libs/editor/src`.

- The editor takes a row's own tool when a label is picked and none of that row is lit (`toggleSelected` in
  `tags/control/Label.jsx`). So Suffice puts a hidden label with all the row's keys inside the mask tag. A key lights
  it first, and the class puts it out. A separate `Labels` row would save every mask twice, and rename only one of the
  two.
- The editor gives every accepted result the labels that are lit (`acceptSuggestion` in
  `stores/Annotation/Annotation.js`). So Suffice needs no second step for the class. A reply's notice belongs to a
  hidden text, since on the image it would get a class too.
- The editor saves no result of a tag in a view that waits for a choice (`canBeSubmitted` in `regions/Result.js`). So
  Suffice keeps notices out of annotations, and leaves the advice as it is.
- The editor heeds only the reply to its newest request, and deletes every prompt when it accepts one
  (`loadSuggestions` in `stores/AppStore.js`, `acceptAllSuggestions`). So Suffice answers earlier prompts with the
  newest. Where that would give a box another class it answers nothing, and the boxes get their masks after Submit.
- The editor forgets at a reload that a region is a prompt, and still sends it (`getConnectedDynamicRegions` in
  `mixins/Regions.js`). So Suffice gives a mask the id of its box, so that it takes the box's place, and passes over
  points that have lost their sign.
- The editor shows nothing when the backend fails (`loadSuggestions`). So Suffice uncovers a warning with every
  request, by its style sheet, which only a reply covers again.
- The editor hands out keys in the config's order, the tools' letters among them (`makeComb` in `core/Hotkey.ts`). So
  Suffice gives those letters to hidden fields that do nothing.

Some things cannot be done from a config:

- Wanted: a rough contour's mask at once, or a contour in one stroke. But only regions marked `dynamic` reach a
  backend, and only `tools/KeyPoint.js` and the rectangle's `commitDrawingRegion` mark them. Instead: an ordinary
  polygon, whose mask the backend writes when its webhook tells of the annotation.
- Wanted: switches that are on from the start. But `forceAutoAnnotation` comes from an option that no project setting
  reaches, and the switches live in the browser's storage. Instead: three clicks, once in each browser, which the line
  asks for.
- Wanted: the advised tool in hand when a task opens. But `tools/Manager.js` picks the tool that was last used.
  Instead: one key. The same goes for changing between boxes and clicks.
- Wanted: a click that knows of the last 5 seconds. But a request holds only regions of the prompt's own shape, and
  `autosaveDelay` is fixed. Instead: the line names the corrected mask's class. A click that would change nothing
  waits for the draft.
- Wanted: a class key that waits for the next box. But the lit label goes to whichever mask arrives. Instead: a
  warning, when a box of another class follows a reply within a second.
- Wanted: a click on a class that leaves the box in hand. But the hidden label hears only keys. Instead: it does so
  while another class is lit.
- Wanted: a plain click that only selects a mask. But `mousedownEv` in `mixins/DrawingTool.js` begins a box before the
  mask gets the click. Instead: Shift-click, which drawing tools ignore.

Before release 1.21 a text area ignores `whenTagName`, so the reminder would ask its text of every mask. It is left
out there, and in a config that `prelabel` writes for an unknown server.

The hidden label is left out where the team has a second row of labels, or a row with `choice="multiple"` or
`allowEmpty`, since a region could then get two classes.
"""
