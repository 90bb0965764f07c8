# docs/cvat.md says how to deploy it.
metadata:
  name: suffice-interactor
  namespace: cvat
  annotations:
    name: Suffice
    version: "2"
    type: interactor
    spec: ""
    min_pos_points: "0"
    min_neg_points: "0"
    startswith_box_optional: "true"
    help_message: Draw a box around the object. Left-click what is missing, and right-click what does not belong.

spec:
  description: Turns a box and clicks into a mask
  runtime: python:3.11
  handler: main:handler
  eventTimeout: 120s
  readinessTimeoutSeconds: 600 # the first start downloads a model

  env:
    - { name: SUFFICE_ENGINE, value: grabcut } # or sam2
    - { name: SUFFICE_HOME, value: /var/lib/suffice }
    # Every editor reads "dense". "shapes" is far smaller, and only newer ones read it.
    - { name: SUFFICE_CVAT_REPLY, value: dense }

  build:
    image: suffice-interactor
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
