name: afterglow
channels:
  - conda-forge
dependencies:
  - python>=3.10
  - gnuradio-core>=3.10
  - gnuradio-grc
  - gnuradio-qtgui
  - gnuradio-soapy
  - pyopencl
  - pocl
  - pyqtgraph
  - pip
  # For the tests.
  - pytest
  - hatchling
  - jsonschema
  - defusedxml
  - cmake
