# Written by scripts/generate.py from the declared settings. Change those, and run it again.
id: afterglow_sink
label: Afterglow Sink
category: '[Afterglow]'
flags: [python, show_id]
parameters:
- id: type
  label: Type
  dtype: enum
  default: complex
  options: [complex, float, sc16, sc8, spectra]
  option_labels: [Complex, Float, Complex int16, Complex int8, Spectra (float vectors)]
  option_attributes:
    suffix: [c, f, sc16, sc8, vf]
    item: [complex, float, sc16, sc8, float]
  hide: part
- id: inputs
  label: Inputs
  dtype: int
  default: '1'
  hide: part
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
  hide: none
- id: spectrum_rate
  label: Spectra per Second
  dtype: raw
  default: None
  hide: ${ 'all' if not (type == 'spectra') else 'none' }
- id: unit
  label: Unit
  dtype: raw
  default: '''dB'''
  options: ['''dB''', '''power''']
  option_labels: [dB, Power]
  hide: ${ 'all' if not (type == 'spectra') else 'none' }
- id: center_frequency
  label: Center Frequency (Hz)
  dtype: real
  default: '0'
  hide: none
- id: fft_size
  label: FFT Size
  dtype: int
  default: '1024'
  options: ['64', '128', '256', '512', '1024', '2048', '4096', '8192', '16384', '32768', '65536']
  hide: ${ 'all' if not (not resolution_bandwidth) else 'none' }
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
- id: waterfall_span
  label: Waterfall Span (s)
  dtype: real
  default: '5.0'
  hide: part
- id: rewind
  label: Rewind (s)
  dtype: real
  default: '0'
  hide: ${ 'all' if not (type != 'spectra') else 'part' }
- id: resolution_bandwidth
  label: Resolution Bandwidth (Hz)
  dtype: raw
  default: None
  hide: ${ 'all' if not (type != 'spectra') else 'none' if resolution_bandwidth else 'part' }
  category: Analysis
- id: band
  label: Band (low, high in Hz)
  dtype: raw
  default: None
  hide: ${ 'all' if not (type != 'spectra') else 'none' if band else 'part' }
  category: Analysis
- id: overlap
  label: Overlap
  dtype: raw
  default: '''auto'''
  options: ['''auto''', '0', '0.5', '0.75', '0.9']
  option_labels: [Automatic, 0%, 50%, 75%, 90%]
  hide: ${ 'all' if not (type != 'spectra') else 'part' }
  category: Analysis
- id: window
  label: Window
  dtype: raw
  default: '''blackman-harris'''
  options: ['''blackman-harris''', '''rectangular''', '''hann''', '''hamming''', '''blackman''', '''flat-top''', '''kaiser''']
  option_labels: [Blackman-Harris, Rectangular, Hann, Hamming, Blackman, Flat-Top, Kaiser]
  hide: ${ 'all' if not (type != 'spectra') else 'part' }
  category: Analysis
- id: level_offset
  label: Level Offset (dBm at 0 dBFS)
  dtype: real
  default: '0'
  hide: part
  category: Analysis
- id: correction
  label: Correction (Hz, dB)
  dtype: raw
  default: None
  hide: ${ 'all' if not (not correction_file) else 'part' }
  category: Analysis
- id: correction_file
  label: Correction File
  dtype: file_open
  default: ''
  hide: part
  category: Analysis
- id: response
  label: Response (Hz, dB)
  dtype: raw
  default: None
  hide: ${ 'all' if not (not response_file) else 'part' }
  category: Analysis
- id: response_file
  label: Response File
  dtype: file_open
  default: ''
  hide: part
  category: Analysis
- id: remove_dc
  label: Remove DC
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'all' if not (type != 'spectra') else 'part' }
  category: Analysis
- id: balance_iq
  label: Balance I/Q
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'all' if not (type != 'spectra') else 'part' }
  category: Analysis
- id: sweep
  label: Sweep (low, high in Hz)
  dtype: raw
  default: None
  hide: ${ 'none' if sweep else 'part' }
  category: Analysis
- id: settle_time
  label: Settle Time (s)
  dtype: real
  default: '0'
  hide: part
  category: Analysis
- id: sweep_offset
  label: Sweep Offset (Hz)
  dtype: real
  default: '0'
  hide: ${ 'all' if not (sweep) else 'part' }
  category: Analysis
- id: persistence
  label: Persistence (s)
  dtype: real
  default: '1.0'
  hide: part
  category: Display
- id: average_time
  label: Live Averaging (s)
  dtype: real
  default: '0.1'
  hide: part
  category: Display
- id: waterfall_detector
  label: Waterfall Detector
  dtype: raw
  default: '''peak'''
  options: ['''peak''', '''average''']
  option_labels: [Peak, Average]
  hide: part
  category: Display
- id: serve
  label: Serve On
  dtype: string
  default: ''
  hide: ${ 'none' if serve else 'part' }
  category: Output
- id: serve_key
  label: Secret Key
  dtype: file_open
  default: ''
  hide: ${ 'all' if not (serve) else 'part' }
  category: Output
- id: serve_viewers
  label: Viewers' Keys
  dtype: string
  default: ''
  hide: ${ 'all' if not (serve) else 'part' }
  category: Output
- id: allow_control
  label: Allow Control
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'all' if not (serve) else 'part' }
  category: Output
- id: record
  label: Record To
  dtype: file_save
  default: ''
  hide: ${ 'all' if not (type != 'spectra') else 'none' if record else 'part' }
  category: Output
- id: detector
  label: Find Emissions
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'all' if not (type != 'spectra') else 'none' if detector else 'part' }
  category: Output
- id: false_alarms
  label: False Alarms (1/h)
  dtype: real
  default: '1'
  hide: ${ 'all' if not ((type != 'spectra') and (detector)) else 'part' }
  category: Output
- id: gap
  label: Gap
  dtype: raw
  default: '''auto'''
  hide: ${ 'all' if not ((type != 'spectra') and (detector)) else 'part' }
  category: Output
- id: min_snr
  label: Min SNR (dB)
  dtype: raw
  default: None
  hide: ${ 'all' if not ((type != 'spectra') and (detector)) else 'part' }
  category: Output
- id: history_file
  label: History File
  dtype: file_save
  default: ''
  hide: part
  category: Output
- id: history_interval
  label: History Interval (s)
  dtype: real
  default: '1'
  hide: ${ 'all' if not (history_file) else 'part' }
  category: Output
- id: history_max_bytes
  label: History Max Bytes
  dtype: raw
  default: None
  hide: ${ 'all' if not (history_file) else 'part' }
  category: Output
- id: trigger
  label: Trigger
  dtype: enum
  default: none
  options: [none, mask, mask_file, density]
  option_labels: [None, Mask, Mask from a File, Density]
  hide: ${ 'none' if trigger != 'none' else 'part' }
  category: Output
- id: mask
  label: Mask (Hz, dB)
  dtype: raw
  default: '[(-1e12, -40), (1e12, -40)]'
  hide: ${ 'all' if not (trigger == 'mask') else 'part' }
  category: Output
- id: mask_file
  label: Mask File
  dtype: file_open
  default: ''
  hide: ${ 'all' if not (trigger == 'mask_file') else 'part' }
  category: Output
- id: box_frequencies
  label: Box Frequencies (Hz)
  dtype: real_vector
  default: (-10e3, 10e3)
  hide: ${ 'all' if not (trigger == 'density') else 'part' }
  category: Output
- id: box_levels
  label: Box Levels (dB)
  dtype: real_vector
  default: (-70, -50)
  hide: ${ 'all' if not (trigger == 'density') else 'part' }
  category: Output
- id: share
  label: Share
  dtype: real
  default: '0.5'
  hide: ${ 'all' if not (trigger == 'density') else 'part' }
  category: Output
- id: duration
  label: Counted Over (s)
  dtype: real
  default: '0.1'
  hide: ${ 'all' if not (trigger == 'density') else 'part' }
  category: Output
- id: holdoff
  label: Holdoff (s)
  dtype: real
  default: '0.01'
  hide: ${ 'all' if not (trigger != 'none') else 'part' }
  category: Output
- id: pre
  label: Pre (s)
  dtype: real
  default: '0.001'
  hide: ${ 'all' if not (trigger != 'none') else 'part' }
  category: Output
- id: post
  label: Post (s)
  dtype: real
  default: '0.005'
  hide: ${ 'all' if not (trigger != 'none') else 'part' }
  category: Output
- id: directory
  label: Capture Folder
  dtype: string
  default: ''
  hide: ${ 'all' if not (trigger != 'none') else 'part' }
  category: Output
- id: max_captures
  label: Max Captures
  dtype: raw
  default: None
  hide: ${ 'all' if not (trigger != 'none') else 'part' }
  category: Output
- id: max_bytes
  label: Max Bytes
  dtype: raw
  default: None
  hide: ${ 'all' if not (trigger != 'none') else 'part' }
  category: Output
- id: web
  label: Web Page On
  dtype: string
  default: ''
  hide: ${ 'none' if web else 'part' }
  category: Output
- id: web_certificate
  label: Certificate
  dtype: file_open
  default: ''
  hide: ${ 'all' if not (web) else 'part' }
  category: Output
- id: web_certificate_key
  label: Certificate Key
  dtype: file_open
  default: ''
  hide: ${ 'all' if not (web) else 'part' }
  category: Output
- id: web_names
  label: Host Names
  dtype: string
  default: ''
  hide: ${ 'all' if not (web) else 'part' }
  category: Output
- id: device
  label: OpenCL Device
  dtype: string
  default: ''
  hide: ${ 'none' if device else 'part' }
  category: Advanced
- id: frame_rate
  label: Frame Rate (1/s)
  dtype: real
  default: '60'
  hide: part
  category: Advanced
- id: on_overload
  label: On Overload
  dtype: raw
  default: '''wait'''
  options: ['''wait''', '''skip''']
  option_labels: [Wait, Skip]
  hide: part
  category: Advanced
- id: follow_tags
  label: Follow Tags
  dtype: raw
  default: '''auto'''
  options: ['''auto''', 'True', 'False']
  option_labels: [Automatic, 'Yes', 'No']
  hide: part
  category: Advanced
- id: history_memory
  label: History Memory (bytes)
  dtype: raw
  default: 256 * 2**20
  hide: part
  category: Advanced
inputs:
- domain: stream
  dtype: ${ type.item }
  vlen: ${ fft_size if type == 'spectra' else 1 }
  multiplicity: ${ inputs }
- domain: message
  id: freq
  optional: true
outputs:
- domain: message
  id: spectrum
  optional: true
- domain: message
  id: trigger
  optional: true
- domain: message
  id: emission
  optional: true
- domain: message
  id: burst
  optional: true
asserts:
- ${ 1 <= inputs <= 8 and inputs % 1 == 0 }
- ${ 1e-06 <= sample_rate <= 1e+15 }
- ${ not (type == 'spectra') or ((spectrum_rate or 0) > 0) }
- ${ not (type == 'spectra') or (unit in ('dB', 'power')) }
- ${ -1e+15 <= center_frequency <= 1e+15 }
- ${ 64 <= fft_size <= 65536 and (type == 'spectra' or fft_size & (fft_size - 1) == 0) }
- ${ not (type != 'spectra') or (resolution_bandwidth is None or resolution_bandwidth > 0) }
- ${ not (type != 'spectra') or (band is None or (len(band) == 2 and band[0] < band[1])) }
- ${ not (type != 'spectra') or (overlap == 'auto' or 0 <= overlap < 1) }
- ${ not (type != 'spectra') or (window in ('blackman-harris', 'rectangular', 'hann', 'hamming', 'blackman', 'flat-top', 'kaiser') or int(window) in (0, 1, 2, 3, 4, 5, 7)) }
- ${ -1000 <= reference_level <= 1000 }
- ${ 0.01 <= db_per_div <= 100 }
- ${ -1000 <= level_offset <= 1000 }
- ${ persistence >= 1e-09 }
- ${ average_time >= 1e-09 }
- ${ 1e-09 <= waterfall_span <= 1e+12 }
- ${ waterfall_detector in ('peak', 'average') }
- ${ 0.001 <= frame_rate <= 10000 }
- ${ on_overload in ('wait', 'skip') }
- ${ follow_tags in ('auto', True, False) }
- ${ sweep is None or (len(sweep) == 2 and sweep[0] < sweep[1]) }
- ${ 0 <= settle_time <= 3600 }
- ${ -1e+15 <= sweep_offset <= 1e+15 }
- ${ not ((type != 'spectra') and (detector)) or (1e-09 <= false_alarms <= 1e+09) }
- ${ not ((type != 'spectra') and (detector)) or (gap == 'auto' or 0 <= gap <= 60) }
- ${ not ((type != 'spectra') and (detector)) or (min_snr is None or (-100 <= min_snr <= 400)) }
- ${ not (type != 'spectra') or (0 <= rewind <= 3600) }
- ${ history_memory >= 1000000 and history_memory % 1 == 0 }
- ${ not (history_file) or (0.001 <= history_interval <= 86400) }
- ${ not (history_file) or (history_max_bytes is None or (history_max_bytes >= 100000 and history_max_bytes % 1 == 0)) }
- ${ not (trigger == 'mask') or (len(mask) >= 2 and all(len(point) == 2 for point in mask)) }
- ${ not (trigger == 'mask_file') or mask_file != '' }
- ${ not (trigger == 'density') or (len(box_frequencies) == 2) }
- ${ not (trigger == 'density') or (len(box_levels) == 2) }
- ${ not (trigger == 'density') or (0 <= share < 1) }
- ${ not (trigger == 'density') or (1e-09 <= duration <= 1e+09) }
- ${ not (trigger != 'none') or (0 <= holdoff <= 1e+09) }
- ${ not (trigger != 'none') or (0 <= pre <= 600) }
- ${ not (trigger != 'none') or (0 <= post <= 600) }
- ${ not (trigger != 'none') or (not directory or round(pre * sample_rate) + round(post * sample_rate) <= 67108864) }
- ${ not (trigger != 'none') or (max_captures is None or (max_captures >= 0 and max_captures % 1 == 0)) }
- ${ not (trigger != 'none') or (max_bytes is None or (max_bytes >= 0 and max_bytes % 1 == 0)) }
templates:
  imports: from gnuradio import afterglow
  make: |-
    afterglow.sink_${type.suffix}(
        inputs=${inputs},
        sample_rate=${sample_rate},
    % if type == 'spectra':
        spectrum_rate=${spectrum_rate},
    % endif
    % if type == 'spectra':
        unit=${unit},
    % endif
        center_frequency=${center_frequency},
        fft_size=${fft_size},
    % if type != 'spectra':
        resolution_bandwidth=${resolution_bandwidth},
    % endif
    % if type != 'spectra':
        band=${band},
    % endif
    % if type != 'spectra':
        overlap=${overlap},
    % endif
    % if type != 'spectra':
        window=${window},
    % endif
        reference_level=${reference_level},
        db_per_div=${db_per_div},
        level_offset=${level_offset},
        correction=${correction_file} or ${correction},
        response=${response_file} or ${response},
    % if type != 'spectra':
        remove_dc=${remove_dc},
    % endif
    % if type != 'spectra':
        balance_iq=${balance_iq},
    % endif
        persistence=${persistence},
        average_time=${average_time},
        waterfall_span=${waterfall_span},
        waterfall_detector=${waterfall_detector},
        device=${device},
        frame_rate=${frame_rate},
        on_overload=${on_overload},
        follow_tags=${follow_tags},
        sweep=${sweep},
        settle_time=${settle_time},
        sweep_offset=${sweep_offset},
        serve=afterglow.Server(address=${serve}, key=${serve_key} or None, viewers=${serve_viewers}, allow_control=${allow_control}) if ${serve} else None,
    % if type != 'spectra':
        record=${record} or None,
    % endif
    % if type != 'spectra':
        detector=afterglow.EmissionDetector(false_alarms=${false_alarms}, gap=${gap}, min_snr=${min_snr}) if ${detector} else None,
    % endif
    % if type != 'spectra':
        rewind=${rewind},
    % endif
        history_memory=${history_memory},
        history_file=afterglow.HistoryFile(path=${history_file}, interval=${history_interval}, max_bytes=${history_max_bytes}) if ${history_file} else None,
    % if trigger == 'mask':
        trigger=afterglow.MaskTrigger(mask=${mask}, holdoff=${holdoff}, pre=${pre}, post=${post}, directory=${directory} or None, max_captures=${max_captures}, max_bytes=${max_bytes}),
    % elif trigger == 'mask_file':
        trigger=afterglow.MaskTrigger(mask=${mask_file}, holdoff=${holdoff}, pre=${pre}, post=${post}, directory=${directory} or None, max_captures=${max_captures}, max_bytes=${max_bytes}),
    % elif trigger == 'density':
        trigger=afterglow.DensityTrigger(frequencies=${box_frequencies}, levels=${box_levels}, share=${share}, duration=${duration}, holdoff=${holdoff}, pre=${pre}, post=${post}, directory=${directory} or None, max_captures=${max_captures}, max_bytes=${max_bytes}),
    % else:
        trigger=None,
    % endif
        web=afterglow.WebServer(address=${web}, certificate=${web_certificate} or None, certificate_key=${web_certificate_key} or None, names=${web_names}) if ${web} else None,
    )
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_spectrum_rate(${spectrum_rate})
  - set_unit(${unit})
  - set_center_frequency(${center_frequency})
  - set_fft_size(${fft_size})
  - set_resolution_bandwidth(${resolution_bandwidth})
  - set_band(${band})
  - set_overlap(${overlap})
  - set_window(${window})
  - set_reference_level(${reference_level})
  - set_db_per_div(${db_per_div})
  - set_level_offset(${level_offset})
  - set_correction(${correction_file} or ${correction})
  - set_response(${response_file} or ${response})
  - set_remove_dc(${remove_dc})
  - set_balance_iq(${balance_iq})
  - set_persistence(${persistence})
  - set_average_time(${average_time})
  - set_waterfall_span(${waterfall_span})
  - set_waterfall_detector(${waterfall_detector})
  - set_device(${device})
  - set_frame_rate(${frame_rate})
  - set_on_overload(${on_overload})
  - set_follow_tags(${follow_tags})
  - set_sweep(${sweep})
  - set_settle_time(${settle_time})
  - set_sweep_offset(${sweep_offset})
  - 'set_serve(afterglow.Server(**{''address'': ${serve}, ''key'': ${serve_key} or None, ''viewers'': ${serve_viewers}, ''allow_control'': ${allow_control}}) if ${serve} else None)'
  - set_record(${record} or None)
  - 'set_detector(afterglow.EmissionDetector(**{''false_alarms'': ${false_alarms}, ''gap'': ${gap}, ''min_snr'': ${min_snr}}) if ${detector} else None)'
  - set_rewind(${rewind})
  - set_history_memory(${history_memory})
  - 'set_history_file(afterglow.HistoryFile(**{''path'': ${history_file}, ''interval'': ${history_interval}, ''max_bytes'': ${history_max_bytes}}) if ${history_file} else None)'
  - |-
    % if trigger == 'mask':
    set_trigger(afterglow.MaskTrigger(**{'mask': ${mask}, 'holdoff': ${holdoff}, 'pre': ${pre}, 'post': ${post}, 'directory': ${directory} or None, 'max_captures': ${max_captures}, 'max_bytes': ${max_bytes}}))
    % elif trigger == 'mask_file':
    set_trigger(afterglow.MaskTrigger(**{'mask': ${mask_file}, 'holdoff': ${holdoff}, 'pre': ${pre}, 'post': ${post}, 'directory': ${directory} or None, 'max_captures': ${max_captures}, 'max_bytes': ${max_bytes}}))
    % elif trigger == 'density':
    set_trigger(afterglow.DensityTrigger(**{'frequencies': ${box_frequencies}, 'levels': ${box_levels}, 'share': ${share}, 'duration': ${duration}, 'holdoff': ${holdoff}, 'pre': ${pre}, 'post': ${post}, 'directory': ${directory} or None, 'max_captures': ${max_captures}, 'max_bytes': ${max_bytes}}))
    % else:
    set_trigger(None)
    % endif
  - 'set_web(afterglow.WebServer(**{''address'': ${web}, ''certificate'': ${web_certificate} or None, ''certificate_key'': ${web_certificate_key} or None, ''names'': ${web_names}}) if ${web} else None)'
documentation: |-
  A real-time spectrum analyser with no display. It transforms every sample. Read its results with frame(), or from the spectrum port.
  A full-scale complex tone reads 0 dBFS with every window and size. The analyser's settings can change while the flowgraph runs.

  Type: The stream's items. Spectra are ready-made: vectors of FFT Size floats, in ascending frequency.
  Inputs: The number of streams, which share one clock and these settings. Blocks only. It is a whole number from 1 to 8. It cannot change while the flowgraph runs.
  Sample Rate (Hz): The stream's samples per second. For ready-made spectra it is the span of a vector. It is from 1e-06 to 1e+15 Hz.
  Spectra per Second: The vectors per second of ready-made spectra. sink_vf and qt_sink_vf require it, and no other class takes it. It is None or from 1e-09 to 1e+12 spectra/s.
  Unit: What the vectors of ready-made spectra hold.
  Center Frequency (Hz): The frequency at the middle of the stream. In a ready-made spectrum, bin fft_size // 2 lies there. Except during a sweep, a change restarts the analysis. It is from -1e+15 to 1e+15 Hz.
  FFT Size: The points of a spectrum. For ready-made spectra it is the vectors' length: any from 64 to 65536, which cannot be changed later.
  Reference Level (dB): The top of the scale. It is from -1000 to 1000 dB.
  dB per Division: The height of each of the scale's ten divisions. It is from 0.01 to 100 dB.
  Waterfall Span (s): The time that the waterfall holds. It is from 1e-09 to 1e+12 s.
  Rewind (s): The time for which samples are kept in memory. They serve to zoom in to single spectra, and to cut signals out. The run's levels are always kept. It is from 0 to 3600 s.

  Resolution Bandwidth (Hz): The most Hz of noise bandwidth that will do, which chooses the FFT size. It takes the smallest size that gives them, and does so again when the rate, the band or the window changes. If 65536 points are too few, it narrows the band, or the whole span, about its middle. Setting fft_size afterwards ends it.
  Band (low, high in Hz): Analyses only this band, in absolute Hz, with all the bins. The bins cover 1 to 2.5 times its width. A change restarts the analysis. It is None or two rising frequencies in Hz, (low, high).
  Overlap: The share of a spectrum's samples that the next one has too. More overlap shows shorter bursts at their full level, and 1 - 1 / fft_size gives a spectrum at every sample. Automatic overlap is 0.75, more at low rates, and in a block less if the device could not keep up. It is 'auto' or from 0 up to but not including 1.
  Window: The FFT window. GNU Radio's matching window.WIN_* will do too. Kaiser's has β = 6.76. For ready-made spectra it is the window that made them, which serves band power and peaks between bins. There the default is rectangular, so a bin is as wide as its step and peaks stay on their bins.
  Level Offset (dBm at 0 dBFS): The dBm at 0 dBFS, which are added to every level. Unless it is 0, levels read as dBm. It is from -1000 to 1000 dB.
  Correction (Hz, dB): (Hz, dB) points that are added to every level, as an antenna factor or a cable's loss is; tables add up.
  Correction File: A CSV file of such points, in their place.
  Response (Hz, dB): (Hz, dB) points that are subtracted from every level, as an amplifier's gain or a Touchstone file's S21 is.
  Response File: A CSV file of such points, in their place.
  Remove DC: Takes the radio's DC offset out ahead of the FFT. Kept samples, cuts and captures stay as they came.
  Balance I/Q: Learns the radio's I/Q imbalance from the stream, and takes its mirror images out ahead of the FFT. Kept samples, cuts and captures stay as they came.
  Sweep (low, high in Hz): Makes one picture of this range from many tunings; the commands step a radio through it. Each tuning updates its own part. The bins start at the low end and are sample_rate / fft_size apart. There may be 2²² of them. It is None or two rising frequencies in Hz, (low, high).
  Settle Time (s): The time that is left out after each retune. That holds without a sweep too, and at a sweep's start. Those samples are in no spectrum, capture or cut. It is from 0 to 3600 s.
  Sweep Offset (Hz): Takes each tuning's part of a sweep this far from its centre, away from the DC spike. Unless it is 0, a tuning stands for that frequency, and gives only the bins within 0.9 times the offset of it. It is from -1e+15 to 1e+15 Hz.

  Persistence (s): The time constant with which the density and the peak trace fade, or inf. In Python and Companion that is float('inf'). It is from 1e-09 to inf s.
  Live Averaging (s): The time constant of the live trace. It is from 1e-09 to inf s.
  Waterfall Detector: How the spectra of one waterfall row are merged.

  Serve On: Serves the results to viewers elsewhere, at an address such as tcp://127.0.0.1:5590. afterglow view and afterglow.connect can connect there.
  Secret Key: The sensor's secret key, which any address but loopback needs. afterglow keys makes keys.
  Viewers' Keys: The public keys of the viewers that are let in. They go with the sensor's key.
  Allow Control: Lets viewers tune, arm and change settings. Otherwise they only look.
  Record To: Records every sample to a SigMF pair, in its own type, with retunes and gaps. It never replaces a file.
  Find Emissions: Finds and measures every signal, with no threshold to set.
  False Alarms (1/h): The most emissions that noise alone may cause per hour, on average. It is from 1e-09 to 1e+09 an hour.
  Gap: The longest pause that does not end an emission. With 'auto', the pulses of one keyed packet are one emission, and packets are apart. It is 'auto' or from 0 to 60 s.
  Min SNR (dB): Leaves out emissions with less SNR than this. It is None or from -100 to 400 dB.
  History File: Writes the history to a file: rows of peak and mean, the trigger's events and the emissions.
  History Interval (s): The time of each row in the history file. A row is never shorter than the waterfall's rows. It is from 0.001 to 86400 s.
  History Max Bytes: The size of the history file past which its oldest rows merge. It is None or a whole number of bytes from 100,000 up.
  Trigger: Fires an event when a spectrum rises above a mask, or when too many spectra have a bin in a box.
  Mask (Hz, dB): The upper limit, in absolute frequency, with straight lines between its points.
  Mask File: A CSV file of such points, in their place.
  Box Frequencies (Hz): The box's left and right edges.
  Box Levels (dB): The box's bottom and top.
  Share: The share of spectra that may have a bin in the box without an event. It is from 0 up to but not including 1.
  Counted Over (s): The time over which that share is counted. It is from 1e-09 to 1e+09 s.
  Holdoff (s): The time after an event before the next can fire. It is from 0 to 1e+09 s.
  Pre (s): The time before the event that a capture holds. It is from 0 to 600 s.
  Post (s): The time after the event that a capture holds. The event's level is measured for as long. It counts as at least two FFT windows and a hop, so that a capture holds what fired. It is from 0 to 600 s.
  Capture Folder: The folder for each event's samples, as SigMF. It is created if necessary. With none there are events only.
  Max Captures: The most captures that are written. The count restarts only when the folder or a cap changes. It is None or a whole number from 0 up.
  Max Bytes: The most bytes of captures that are written. The count restarts only when the folder or a cap changes. It is None or a whole number of bytes from 0 up.
  Web Page On: Serves a page for browsers, at an address such as 127.0.0.1:5591. The link to open, with its token, is printed on stderr.
  Certificate: A certificate with its chain, with which the page is served over HTTPS.
  Certificate Key: The certificate's private key, unless that is in the same file.
  Host Names: Further names by which browsers reach the page, such as a reverse proxy's. IP addresses, localhost and the computer's own name need none.

  OpenCL Device: The OpenCL device. With none, the variable AFTERGLOW_DEVICE chooses, or else the best that works is used. afterglow devices lists them.
  Frame Rate (1/s): The most frames in a second of wall time. Blocks only. There are 33 at most while the device is nearly saturated. It is from 0.001 to 10000 frames/s.
  On Overload: What a block does when the device cannot keep up. Waiting analyses every sample, and may slow the flowgraph. Skipping never slows it, and counts the skipped samples.
  Follow Tags: Whether a block applies the tags rx_freq, rx_rate and rx_time. Automatically it does so if the first tags agree with the declared frequency and rate, which they do not behind a resampler or a frequency shift. Even then, no spectrum spans a retune or a jump in time. Switched off, it reads no tags.
  History Memory (bytes): The most memory that the history's levels take. That is for all inputs and tunings together. Past it rows merge sooner, and no burst loses its level. It is a whole number of bytes from 1,000,000 up.

  freq in: The pair (freq . Hz), or a dict with freq, sets the center frequency.
  spectrum out: A PDU per frame, with center_frequency, sample_rate and time, and the live trace as float32.
  trigger out: A dict per event, with sample, time, frequency and level, and the capture's path if there is one.
  emission out: A dict per emission, with start, stop, low, high, frequency, power and snr.
  burst out: A PDU per emission, with its samples, centred and decimated. Its dict is the emission's, with sample_rate, center_frequency, time and lost. Connecting it switches the detector on.
file_format: 1
