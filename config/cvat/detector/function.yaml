# docs/cvat.md says how to deploy it.
metadata:
  name: suffice-detector
  namespace: cvat
  annotations:
    name: Suffice advice
    version: "2"
    type: detector
    spec: |
      [{"name": "suffice", "type": "tag", "attributes": [
        {"name": "tool", "input_type": "select", "values": ["box", "contour", "polygon", "skip"]},
        {"name": "ambiguity", "input_type": "number", "values": ["0", "100", "1"]},
        {"name": "note", "input_type": "text", "values": [""]}
      ]}]

spec:
  description: Tags each image with its ambiguity and the quickest tool that will suffice
  runtime: python:3.11
  handler: main:handler
  eventTimeout: 120s
  readinessTimeoutSeconds: 600 # the first start downloads a model

  env:
    - { name: SUFFICE_ENGINE, value: grabcut } # or sam2
    - { name: SUFFICE_CVAT_TOOLS, value: "box,contour,polygon" } # those in the spec above that your projects offer
    - { name: SUFFICE_HOME, value: /var/lib/suffice }

  build:
    image: suffice-detector
    baseImage: python:3.11-slim
    directives:
      preCopy:
        - { kind: RUN, value: pip install --no-cache-dir torch --index-url https://download.pytorch.org/whl/cpu }
      postCopy:
        - { kind: RUN, value: pip install --no-cache-dir /opt/nuclio/suffice-*.whl }

  triggers:
    http:
      kind: http
      numWorkers: 1
      workerAvailabilityTimeoutMilliseconds: 60000
      attributes:
        maxRequestBodySize: 134217728 # a file of 96 MiB, in base64

  platform:
    attributes:
      restartPolicy: { name: always, maximumRetryCount: 3 }
      mountMode: volume
