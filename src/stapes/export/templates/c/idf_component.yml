version: "@version@"
description: Voice activity detection in integer C
license: MIT
dependencies:
  idf: ">=5.0"
