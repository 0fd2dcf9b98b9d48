id: afterglow_qt_sink
label: QT GUI Afterglow Sink
category: '[Afterglow]'
flags: [python, need_qt_gui]

parameters:
- id: type
  label: Type
  dtype: enum
  default: complex
  options: [complex, float]
  option_labels: [Complex, Float]
  option_attributes:
    suffix: [c, f]
  hide: part
- id: title
  label: Title
  dtype: string
  default: ''
  hide: ${ 'none' if title else 'part' }
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: center_frequency
  label: Center Frequency (Hz)
  dtype: real
  default: '0'
- id: fft_size
  label: FFT Size
  dtype: int
  default: '1024'
  options: ['64', '128', '256', '512', '1024', '2048', '4096', '8192', '16384', '32768', '65536']
- id: overlap
  label: Overlap
  dtype: raw
  default: "'auto'"
  options: ["'auto'", '0', '0.5', '0.75', '0.9']
  option_labels: [Automatic, '0%', '50%', '75%', '90%']
  hide: part
- id: window
  label: Window
  dtype: raw
  default: "'blackman-harris'"
  options: ["'blackman-harris'", "'hann'", "'hamming'", "'blackman'", "'kaiser'", "'flat-top'", "'rectangular'"]
  option_labels: [Blackman-Harris, Hann, Hamming, Blackman, Kaiser, Flat-Top, Rectangular]
  hide: part
- id: reference_level
  label: Reference Level (dB)
  dtype: real
  default: '0'
  hide: part
- id: db_per_div
  label: dB per Division
  dtype: real
  default: '10'
  hide: part
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part
- id: level_offset
  label: Level Offset (dBm at 0 dBFS)
  category: Analysis
  dtype: real
  default: '0'
  hide: part
- id: persistence
  label: Persistence (s)
  category: Analysis
  dtype: real
  default: '1.0'
  hide: part
- id: average_time
  label: Live Averaging (s)
  category: Analysis
  dtype: real
  default: '0.1'
  hide: part
- id: waterfall_span
  label: Waterfall Span (s)
  category: Analysis
  dtype: real
  default: '5.0'
  hide: part
- id: waterfall_detector
  label: Waterfall Detector
  category: Analysis
  dtype: raw
  default: "'peak'"
  options: ["'peak'", "'average'"]
  option_labels: [Peak, Average]
  hide: part
- id: device
  label: OpenCL Device
  category: Stream
  dtype: string
  default: ''
  hide: ${ 'none' if device else 'part' }
- id: frame_rate
  label: Frame Rate (1/s)
  category: Stream
  dtype: real
  default: '60'
  hide: part
- id: on_overload
  label: On Overload
  category: Stream
  dtype: raw
  default: "'wait'"
  options: ["'wait'", "'skip'"]
  option_labels: [Wait, Skip]
  hide: part
- id: follow_tags
  label: Follow Tags
  category: Stream
  dtype: bool
  default: 'False'
  hide: part
- id: show_live
  label: Live
  category: Display
  dtype: bool
  default: 'True'
  hide: part
- id: show_peak
  label: Peak
  category: Display
  dtype: bool
  default: 'True'
  hide: part
- id: show_average
  label: Average
  category: Display
  dtype: bool
  default: 'False'
  hide: part
- id: show_max_hold
  label: Max Hold
  category: Display
  dtype: bool
  default: 'False'
  hide: part
- id: show_min_hold
  label: Min Hold
  category: Display
  dtype: bool
  default: 'False'
  hide: part
- id: view
  label: Saved View
  category: Display
  dtype: file_open
  default: ''
  hide: ${ 'none' if view else 'part' }

inputs:
- domain: stream
  dtype: ${ type }
- domain: message
  id: freq
  optional: true

outputs:
- domain: message
  id: freq
  optional: true
- domain: message
  id: spectrum
  optional: true

asserts:
- ${ sample_rate > 0 }
- ${ 64 <= fft_size <= 65536 and fft_size & (fft_size - 1) == 0 }
- ${ overlap == 'auto' or 0 <= overlap < 1 }
- ${ window in ('blackman-harris', 'hann', 'hamming', 'blackman', 'kaiser', 'flat-top', 'rectangular') or int(window) in (0, 1, 2, 3, 4, 5, 7) }
- ${ -1000 <= reference_level <= 1000 }
- ${ 0.01 <= db_per_div <= 100 }
- ${ -1000 <= level_offset <= 1000 }
- ${ persistence > 0 }
- ${ average_time > 0 }
- ${ 0 < waterfall_span <= 1e12 }
- ${ waterfall_detector in ('peak', 'average') }
- ${ 0.001 <= frame_rate <= 10000 }
- ${ on_overload in ('wait', 'skip') }

templates:
  imports: from gnuradio import afterglow
  make: |-
    afterglow.qt_sink_${type.suffix}(
        sample_rate=${sample_rate},
        center_frequency=${center_frequency},
        fft_size=${fft_size},
        overlap=${overlap},
        window=${window},
        reference_level=${reference_level},
        db_per_div=${db_per_div},
        level_offset=${level_offset},
        persistence=${persistence},
        average_time=${average_time},
        waterfall_span=${waterfall_span},
        waterfall_detector=${waterfall_detector},
        device=${device},
        frame_rate=${frame_rate},
        on_overload=${on_overload},
        follow_tags=${follow_tags},
        title=${title},
        view=${view},
        traces=[trace for trace, shown in dict(
            live=${show_live},
            peak=${show_peak},
            average=${show_average},
            max_hold=${show_max_hold},
            min_hold=${show_min_hold},
        ).items() if shown],
    )
    self._${id}_win = self.${id}.widget()
    ${gui_hint() % ('self._%s_win' % id)}
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_center_frequency(${center_frequency})
  - set_fft_size(${fft_size})
  - set_overlap(${overlap})
  - set_window(${window})
  - set_reference_level(${reference_level})
  - set_db_per_div(${db_per_div})
  - set_level_offset(${level_offset})
  - set_persistence(${persistence})
  - set_average_time(${average_time})
  - set_waterfall_span(${waterfall_span})
  - set_waterfall_detector(${waterfall_detector})
  - set_device(${device})
  - set_frame_rate(${frame_rate})
  - set_on_overload(${on_overload})
  - set_follow_tags(${follow_tags})

documentation: |-
  A real-time spectrum analyser. It transforms every sample, and shows density, traces and a waterfall.
  A full-scale complex tone reads 0 dBFS with every window and size. Every setting can change while running.

  Sample Rate, Center Frequency: place the frequency axis and the time axis.
  FFT Size: a power of two from 64 to 65536.
  Overlap: from 0 up to 1. More overlap shows shorter bursts at their full level. Automatic is 75%, more at low rates, and less where the device could not keep up.
  Window: a name, or one of GNU Radio's window.WIN_*.
  Reference Level, dB per Division: the top of the scale, which has ten divisions.

  Level Offset: added to every level, which then reads as dBm.
  Persistence: the time constant with which the density and the peak trace fade, or float('inf').
  Live Averaging: the time constant of the live trace.
  Waterfall Span, Detector: the seconds that it holds, and how the spectra of one row are merged.

  OpenCL Device: empty for the best that works, or cpu, gpu, platform:device indices or part of a name. The command "afterglow devices" lists them.
  Frame Rate: frames per second, at most.
  On Overload: Wait analyses every sample and may slow the flowgraph. Skip never slows it, and counts what it skipped.
  Follow Tags: obey rx_freq, rx_rate and rx_time. Leave it off behind a resampler or a frequency shift, which pass tags on unchanged.

  freq in: the pair (freq . Hz), or a dict with freq, sets the center frequency.
  spectrum out: a PDU per frame, with center_frequency, sample_rate and time, and the live trace as float32.
  freq out: the pair (freq . Hz), on a double click.

  Saved View: a file from File, Save the view. Its scale and traces replace those set here.
  In the display, ? lists the keys.

file_format: 1
