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
  - pocl>=3.1  # or the solver may take one too old to know a recent processor
  - pyqtgraph
  - pyzmq
  - scipy
  - tqdm
  - pip
  # For plot().
  - matplotlib-base
  # For the page in a browser.
  - aiohttp
  # For the examples and the tests.
  - distributed
  - pandas
  - psutil
  - pytest
  - pytest-xdist
  - hatchling
  - jsonschema
  - defusedxml
  - cmake
