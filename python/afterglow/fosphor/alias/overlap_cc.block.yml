# Installed by gr-afterglow as a stand-in for gr-fosphor.
id: overlap_cc
label: Overlap (by Afterglow)
category: '[Afterglow]/fosphor'
flags: [python]

parameters:
- id: wlen
  label: Window Length
  dtype: int
  default: '1024'
- id: overlap
  label: Overlap Ratio
  dtype: int
  default: '4'

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ 1 <= overlap <= wlen }

templates:
  imports: from gnuradio.afterglow import fosphor
  make: fosphor.overlap_cc(${wlen}, ${overlap})
  callbacks:
  - set_overlap_ratio(${overlap})

documentation: |-
  Repeats samples to make overlapping windows. Afterglow's sinks overlap by themselves, so new flowgraphs do not need it.

file_format: 1
