id: afterglow_qt_sink
label: QT GUI Afterglow Sink
category: '[Afterglow]'
flags: [python, need_qt_gui]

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
- id: title
  label: Title
  dtype: string
  default: ''
  hide: ${ 'none' if title else 'part' }
- id: inputs
  label: Inputs
  dtype: int
  default: '1'
  hide: part
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: spectrum_rate
  label: Spectra per Second
  dtype: raw
  default: None
  hide: ${ 'none' if type == 'spectra' else 'all' }
- id: unit
  label: Unit
  dtype: raw
  default: "'dB'"
  options: ["'dB'", "'power'"]
  option_labels: [dB, Power]
  hide: ${ 'none' if type == 'spectra' else 'all' }
- id: center_frequency
  label: Center Frequency (Hz)
  dtype: real
  default: '0'
- id: fft_size
  label: FFT Size
  dtype: int
  default: '1024'
  options: ['64', '128', '256', '512', '1024', '2048', '4096', '8192', '16384', '32768', '65536']
  hide: ${ 'all' if resolution_bandwidth else 'none' }
- id: resolution_bandwidth
  label: Resolution Bandwidth (Hz)
  dtype: raw
  default: None
  hide: ${ 'none' if resolution_bandwidth else 'part' }
- id: band
  label: Band (low, high in Hz)
  dtype: raw
  default: None
  hide: ${ 'none' if band else 'part' }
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
- id: correction
  label: Correction (Hz, dB)
  category: Analysis
  dtype: raw
  default: None
  hide: ${ 'all' if correction_file else 'part' }
- id: correction_file
  label: Correction File
  category: Analysis
  dtype: file_open
  default: ''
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
  dtype: raw
  default: "'auto'"
  options: ["'auto'", 'True', 'False']
  option_labels: [Automatic, 'Yes', 'No']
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
- id: labels
  label: Input Labels
  category: Display
  dtype: raw
  default: '[]'
  hide: ${ 'part' if inputs > 1 else 'all' }
- id: bare
  label: Bare Plot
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
- id: sweep
  label: Sweep (low, high in Hz)
  category: Sweep
  dtype: raw
  default: None
  hide: ${ 'none' if sweep else 'part' }
- id: settle_time
  label: Settle Time (s)
  category: Sweep
  dtype: real
  default: '0'
  hide: part
- id: sweep_offset
  label: Offset (Hz)
  category: Sweep
  dtype: real
  default: '0'
  hide: part
- id: rewind
  label: Rewind (s)
  category: History
  dtype: real
  default: '0'
  hide: part
- id: history_memory
  label: History Memory (bytes)
  category: History
  dtype: raw
  default: 256 * 2**20
  hide: part
- id: history_file
  label: History File
  category: History
  dtype: file_save
  default: ''
  hide: part
- id: history_interval
  label: Interval (s)
  category: History
  dtype: real
  default: '1'
  hide: ${ 'part' if history_file else 'all' }
- id: history_max_bytes
  label: Max Bytes
  category: History
  dtype: raw
  default: 'None'
  hide: ${ 'part' if history_file else 'all' }
- id: trigger
  label: Trigger
  category: Trigger
  dtype: enum
  default: none
  options: [none, mask, mask_file, density]
  option_labels: ['None', Mask, Mask from a File, Density]
  hide: ${ 'part' if trigger == 'none' else 'none' }
- id: mask
  label: Mask (Hz, dB)
  category: Trigger
  dtype: raw
  default: '[(-1e12, -40), (1e12, -40)]'
  hide: ${ 'part' if trigger == 'mask' else 'all' }
- id: mask_file
  label: Mask File
  category: Trigger
  dtype: file_open
  default: ''
  hide: ${ 'part' if trigger == 'mask_file' else 'all' }
- id: box_frequencies
  label: Box Frequencies (Hz)
  category: Trigger
  dtype: real_vector
  default: (-10e3, 10e3)
  hide: ${ 'part' if trigger == 'density' else 'all' }
- id: box_levels
  label: Box Levels (dB)
  category: Trigger
  dtype: real_vector
  default: (-70, -50)
  hide: ${ 'part' if trigger == 'density' else 'all' }
- id: share
  label: Share
  category: Trigger
  dtype: real
  default: '0.5'
  hide: ${ 'part' if trigger == 'density' else 'all' }
- id: duration
  label: Counted Over (s)
  category: Trigger
  dtype: real
  default: '0.1'
  hide: ${ 'part' if trigger == 'density' else 'all' }
- id: holdoff
  label: Holdoff (s)
  category: Trigger
  dtype: real
  default: '0.01'
  hide: ${ 'part' if trigger != 'none' else 'all' }
- id: pre
  label: Pre (s)
  category: Trigger
  dtype: real
  default: '0.001'
  hide: ${ 'part' if trigger != 'none' else 'all' }
- id: post
  label: Post (s)
  category: Trigger
  dtype: real
  default: '0.005'
  hide: ${ 'part' if trigger != 'none' else 'all' }
- id: directory
  label: Capture Folder
  category: Trigger
  dtype: string
  default: ''
  hide: ${ 'part' if trigger != 'none' else 'all' }
- id: max_captures
  label: Max Captures
  category: Trigger
  dtype: raw
  default: None
  hide: ${ 'part' if trigger != 'none' else 'all' }
- id: max_bytes
  label: Max Bytes
  category: Trigger
  dtype: raw
  default: None
  hide: ${ 'part' if trigger != 'none' else 'all' }
- id: single_shot
  label: Single Shot
  category: Trigger
  dtype: bool
  default: 'False'
  hide: part
- id: detector
  label: Find Emissions
  category: Emissions
  dtype: bool
  default: 'False'
  hide: ${ 'none' if detector else 'part' }
- id: false_alarms
  label: False Alarms (1/h)
  category: Emissions
  dtype: real
  default: '1'
  hide: part
- id: gap
  label: Gap (s)
  category: Emissions
  dtype: real
  default: '0.002'
  hide: part
- id: min_snr
  label: Min SNR (dB)
  category: Emissions
  dtype: raw
  default: None
  hide: part
- id: serve
  label: Serve On
  category: Network
  dtype: string
  default: ''
  hide: ${ 'none' if serve else 'part' }
- id: allow_control
  label: Allow Control
  category: Network
  dtype: bool
  default: 'False'
  hide: part
- id: serve_key
  label: Secret Key
  category: Network
  dtype: file_open
  default: ''
  hide: part
- id: serve_viewers
  label: Viewers' Keys
  category: Network
  dtype: string
  default: ''
  hide: part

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
  id: freq
  optional: true
- domain: message
  id: spectrum
  optional: true
- domain: message
  id: trigger
  optional: true
- domain: message
  id: cmd
  optional: true
- domain: message
  id: emission
  optional: true

asserts:
- ${ sample_rate > 0 }
- ${ 64 <= fft_size <= 65536 and (type == 'spectra' or fft_size & (fft_size - 1) == 0) }
- ${ type != 'spectra' or (spectrum_rate or 0) > 0 }
- ${ sweep is None or (len(sweep) == 2 and sweep[0] < sweep[1]) }
- ${ 0 <= settle_time <= 3600 }
- ${ 1 <= inputs <= 8 }
- ${ resolution_bandwidth is None or resolution_bandwidth > 0 }
- ${ band is None or (len(band) == 2 and band[0] < band[1]) }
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
- ${ follow_tags in ('auto', True, False) }
- ${ 0 <= rewind <= 3600 }
- ${ history_memory >= 1e6 and history_memory % 1 == 0 }
- ${ 0.001 <= history_interval <= 86400 }
- ${ trigger != 'mask' or (len(mask) >= 2 and all(len(point) == 2 for point in mask)) }
- ${ trigger != 'mask_file' or mask_file != '' }
- ${ trigger != 'density' or (len(box_frequencies) == len(box_levels) == 2 and 0 <= share < 1 and duration > 0) }
- ${ trigger == 'none' or (holdoff >= 0 and 0 <= pre <= 600 and 0 <= post <= 600) }
- ${ trigger == 'none' or not directory or round(pre * sample_rate) + round(post * sample_rate) <= 2**26 }
- ${ 1e-9 <= false_alarms <= 1e9 }
- ${ 0 <= gap <= 60 }
- ${ min_snr is None or -100 <= min_snr <= 400 }

templates:
  imports: from gnuradio import afterglow
  make: |-
    afterglow.qt_sink_${type.suffix}(
        sample_rate=${sample_rate},
        center_frequency=${center_frequency},
        fft_size=${fft_size},
        resolution_bandwidth=${resolution_bandwidth},
        band=${band},
        inputs=${inputs},
        correction=${correction_file} or ${correction},
        overlap=${overlap},
    % if type == 'spectra':
        spectrum_rate=${spectrum_rate},
        unit=${unit},
    % else:
        window=${window},
    % endif
        sweep=${sweep},
        settle_time=${settle_time},
        sweep_offset=${sweep_offset},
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
        rewind=${rewind},
        history_memory=${history_memory},
        serve=afterglow.Server(${serve}, ${serve_key}, ${serve_viewers}, ${allow_control}) if ${serve} else None,
        detector=afterglow.EmissionDetector(${false_alarms}, ${gap}, ${min_snr}) if ${detector} else None,
        history_file=afterglow.HistoryFile(${history_file}, ${history_interval}, ${history_max_bytes}) if ${history_file} else None,
    % if trigger == 'density':
        trigger=afterglow.DensityTrigger(
            ${box_frequencies}, ${box_levels}, share=${share}, duration=${duration},
    % elif trigger != 'none':
        trigger=afterglow.MaskTrigger(
            ${mask if trigger == 'mask' else mask_file},
    % endif
    % if trigger != 'none':
            holdoff=${holdoff}, pre=${pre}, post=${post},
            directory=${directory} or None, max_captures=${max_captures}, max_bytes=${max_bytes},
        ),
    % endif
        single_shot=${single_shot},
        title=${title},
        view=${view},
        labels=${labels},
        bare=${bare},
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
  - set_resolution_bandwidth(${resolution_bandwidth})
  - set_band(${band})
  - set_correction(${correction_file} or ${correction})
  - set_sweep(${sweep})
  - set_settle_time(${settle_time})
  - set_sweep_offset(${sweep_offset})
  - set_spectrum_rate(${spectrum_rate})
  - set_unit(${unit})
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
  - set_rewind(${rewind})
  - set_history_memory(${history_memory})
  - set_serve(afterglow.Server(${serve}, ${serve_key}, ${serve_viewers}, ${allow_control}) if ${serve} else None)
  - set_detector(afterglow.EmissionDetector(${false_alarms}, ${gap}, ${min_snr}) if ${detector} else None)
  - set_history_file(afterglow.HistoryFile(${history_file}, ${history_interval}, ${history_max_bytes}) if ${history_file} else None)
  - |-
    % if trigger == 'density':
    set_trigger(afterglow.DensityTrigger(${box_frequencies}, ${box_levels}, share=${share}, duration=${duration}, \
    % elif trigger != 'none':
    set_trigger(afterglow.MaskTrigger(${mask if trigger == 'mask' else mask_file}, \
    % endif
    % if trigger != 'none':
    holdoff=${holdoff}, pre=${pre}, post=${post}, \
    directory=${directory} or None, max_captures=${max_captures}, max_bytes=${max_bytes}))
    % else:
    set_trigger(None)
    % endif

documentation: |-
  A real-time spectrum analyser. It transforms every sample, and shows density, traces and a waterfall.
  A full-scale complex tone reads 0 dBFS with every window and size. Every setting can change while running.

  Inputs: up to eight streams on one clock, with the same settings. It cannot change while running.
  Sample Rate, Center Frequency: place the frequency axis and the time axis.
  FFT Size: a power of two from 64 to 65536.
  Resolution Bandwidth: None, or the most Hz that will do. It chooses the FFT size, and narrows the band if it must.
  Band: None, or (low, high) in absolute Hz. Only that band is analysed, with all the bins.
  Overlap: from 0 up to 1. More overlap shows shorter bursts at their full level. Automatic is 75%, more at low rates, and less where the device could not keep up.
  Window: a name, or one of GNU Radio's window.WIN_*.
  Reference Level, dB per Division: the top of the scale, which has ten divisions.

  Level Offset: added to every level, which then reads as dBm.
  Correction, Correction File: (Hz, dB) points, or a CSV of them, that are added to every level, as for an antenna or a cable.
  Persistence: the time constant with which the density and the peak trace fade, or float('inf').
  Live Averaging: the time constant of the live trace.
  Waterfall Span, Detector: the seconds that it holds, and how the spectra of one row are merged.

  OpenCL Device: empty for the best that works, or cpu, gpu, platform:device indices or part of a name. The command "afterglow devices" lists them.
  Frame Rate: frames per second, at most.
  On Overload: Wait analyses every sample and may slow the flowgraph. Skip never slows it, and counts what it skipped.
  Follow Tags: apply rx_freq, rx_rate and rx_time. Automatic does so if the first tags agree with Center Frequency and Sample Rate, which they do not behind a resampler or a frequency shift. Even then, no spectrum spans a retune or a jump in time. No ignores all tags.

  Type Spectra: vectors of FFT Size floats in ascending frequency, in dB or as power. Sample Rate is then their span, and FFT Size may be any number from 64 to 65536.
  Sweep: None, or (low, high) in Hz. Each tuning then updates its own part of that range.
  Settle Time: left out after each retune.
  Offset: take each tuning's part this far from its centre, away from the DC spike, or 0.

  Rewind: the seconds of samples that are kept in memory, for zooming to single spectra and for cutting signals out. The run's levels are always kept.
  History Memory: the most that those levels take, for all inputs together. Past it rows merge sooner, and no burst loses its level.
  History File: where a row of peak and mean goes every Interval, with the trigger's events. Empty for none. Past Max Bytes the oldest rows merge.

  Trigger: a Mask fires when a spectrum rises above straight lines through (Hz, dB) points, in absolute frequency. A Mask File is a CSV of such points. Density fires when more than Share of the spectra of the last Counted Over seconds have a bin in the box.
  Holdoff: the time after an event before the next can fire.
  Pre, Post: the time before and after the event that a capture holds. Post is also how long its level is measured, and counts as at least two windows and a hop.
  Capture Folder: where each event's samples go, as SigMF. Empty for events only.
  Max Captures, Max Bytes: caps on what is written, or None.
  Single Shot: freeze the picture on an event.

  Find Emissions: find and measure every signal, with no threshold to set.
  False Alarms: the most that noise alone may cause per hour, on average.
  Gap: pauses up to this long do not end an emission.
  Min SNR: leave out weaker emissions, or None.

  Serve On: an address such as tcp://127.0.0.1:5590, where "afterglow view" can connect. Empty for none.
  Allow Control: viewers may change the settings. Otherwise they only look.
  Secret Key, Viewers' Keys: this sensor's key, and a viewer's public key or a folder of them. Any address but loopback needs both. The command "afterglow keys" makes them.

  freq in: the pair (freq . Hz), or a dict with freq, sets the center frequency.
  spectrum out: a PDU per frame, with center_frequency, sample_rate and time, and the live trace as float32.
  trigger out: a dict per event, with sample, time, frequency and level, and the capture's path if there is one.
  emission out: a dict per emission, with start, stop, low, high, frequency, power and snr.
  freq out: the pair (freq . Hz), on a double click. It suits Qt sinks, a frequency translating filter, and this block's own freq in.
  cmd out: the same as a dict with freq, which tunes a Soapy or UHD source.

  Input Labels: a text for each input's legend, such as ['Dipole', 'Yagi'].
  Bare Plot: no toolbar, tables or status line. The keys still work.
  Saved View: a file from File, Save the view. Its scale, traces, FFT size and band replace those set here.
  In the display, ? lists the keys.

file_format: 1
