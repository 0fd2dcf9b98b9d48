# Installed by gr-afterglow as a stand-in for gr-fosphor.
id: fosphor_qt_sink_c
label: fosphor sink (Qt, by Afterglow)
category: '[Afterglow]/fosphor'
flags: [python, need_qt_gui]

parameters:
- id: wintype
  label: Window
  dtype: enum
  # Saved flowgraphs hold these very strings, the odd capitals included.
  default: window.WIN_BLACKMAN_hARRIS
  options: [window.WIN_BLACKMAN_hARRIS, window.WIN_HAMMING, window.WIN_HANN, window.WIN_BLACKMAN,
            window.WIN_RECTANGULAR, window.WIN_KAISER, window.WIN_FLATTOP]
  option_labels: [Blackman-Harris, Hamming, Hann, Blackman, Rectangular, Kaiser, Flat-Top]
  hide: part
- id: freq_center
  label: Center Frequency (Hz)
  dtype: real
  default: '0'
- id: freq_span
  label: Span (Hz)
  dtype: real
  default: samp_rate
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: message
  id: freq
  optional: true

templates:
  imports: |-
    from gnuradio.afterglow import fosphor
    from gnuradio.fft import window
  make: |-
    fosphor.qt_sink_c()
    self.${id}.set_fft_window(${wintype})
    self.${id}.set_frequency_range(${freq_center}, ${freq_span})
    self._${id}_win = self.${id}.widget()
    ${gui_hint() % ('self._%s_win' % id)}
  callbacks:
  - set_fft_window(${wintype})
  - set_frequency_range(${freq_center}, ${freq_span})

documentation: |-
  Opens flowgraphs that were saved with gr-fosphor. For new ones, QT GUI Afterglow Sink has more settings.

file_format: 1
