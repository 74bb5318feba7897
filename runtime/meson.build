library_deps = []
foreach name : ['dl', 'fmt', 'libhwy', 'libxxhash', 'nlohmann_json', 'threads']
  library_deps += dependency(name)
endforeach
runtime_deps = [schema_dep] + library_deps
meson.get_compiler('cpp').has_header('utf8cpp/utf8.h', required: true)
# Only the readers need these, and the portable plugin has none of them.
reader_deps = []
if not get_option('portable')
  reader_deps += [dependency('minizip', include_type: 'system'), dependency('libdeflate')]
  meson.get_compiler('cpp').has_header('rapidjson/reader.h', required: true)
endif

configure_file(
  input: 'support/string_abi.hpp.in',
  output: 'string_abi.hpp',
  configuration: {'STRING_ABI': string_abi},
  install_dir: header_dir / 'runtime',
  install: not wheel,
)

page = 'analysis/report/page'
report_page = custom_target(
  input: [page / 'compare.html', page / 'scan.html'],
  depend_files: [page / 'report.css', page / 'common.js', page / 'plot.js', page / 'compare.js', page / 'scan.js'],
  output: 'report_page.hpp',
  command: [python, files(page / 'embed.py'), '@OUTPUT@', '@INPUT@'],
)

folders = {
  'support': [
    'csv', 'hash', 'input_file', 'json_item', 'json_writer', 'log', 'output_file', 'parallel', 'shared_library',
    'sources', 'text', 'tree_walk', 'utf8',
  ],
  'tensor': [
    'codes', 'elements', 'formats', 'hifloat_tables', 'l2_norm', 'layout', 'metrics', 'non_finite', 'npy', 'numbers',
    'statistics', 'strided_copy', 'tolerance',
  ],
  'format': [
    'call', 'file_name', 'mapping_csv', 'overflow_record', 'pack', 'pack_reader', 'statistics_csv', 'tdump_file',
    'tdump_window',
  ],
  'capture': [
    'budget_sink', 'buffered_sink', 'capture', 'capturer', 'classic_head', 'dumper', 'file_sink', 'file_system',
    'make_record', 'mapping_ops', 'marking_sink', 'memory', 'non_finite_watch', 'pack_file', 'pack_sink',
    'pending_file', 'placer', 'probe', 'record', 'registry', 'resolve', 'settings', 'steps', 'tlv_ops', 'writing',
  ],
  'worker': [
    'aicpu_kernel', 'aicpu_tasks', 'driver', 'process_context', 'report_queue', 'service', 'thread_context', 'worker',
  ],
  'executor': [
    'acl_document', 'acl_json', 'acl_rules', 'config', 'exception_dump', 'overflow', 'selection', 'session',
    'subscriber', 'writer',
  ],
  'store': [
    'array_order', 'blocks', 'call_key', 'checksum', 'directories', 'dump', 'dump_json', 'filter', 'index',
    'index_entries', 'listing', 'names', 'recordings', 'remark', 'restarts', 'run', 'run_reader', 'tensor_array',
    'tensor_reader', 'unfinished', 'untyped',
  ],
  'store/import': [
    'arrays', 'cann_file', 'golden_file', 'heads', 'importers', 'joining', 'mindspore_metadata', 'msprobe_graph',
    'msprobe_json', 'msprobe_tensors', 'msprobe_tree', 'npy_file', 'npz_file', 'packs', 'pickle', 'pickled_arrays',
    'raw_file', 'recoding', 'safetensors_file', 'shard_index', 'statistics_file', 'tdump_dumps', 'torch_file',
    'torch_views', 'zip_archive',
  ],
  'analysis/dataflow': [
    'across_steps', 'allocations', 'carry_over', 'collectives', 'contents', 'dataflow', 'declared_edges', 'edge_finder',
    'graph', 'memory_map', 'task_sequence',
  ],
  'analysis/pairing': [
    'alignment', 'call_alignment', 'copies', 'counted_calls', 'false_pairs', 'landmarks', 'likeness', 'lines',
    'namesakes', 'origins', 'pairing', 'partner_types', 'place_keys', 'regrouping', 'row_map', 'split_runs',
    'stretches', 'value_alignment', 'wrappers',
  ],
  'analysis/measure': [
    'arguments', 'error_profile', 'facts', 'judgement', 'masks', 'pair_reader', 'pattern', 'run_statistics',
    'sensitivity', 'statistics_judgement', 'ties', 'types',
  ],
  'analysis/rules': ['score', 'table'],
  'analysis/blame': [
    'check', 'choices', 'compare', 'diagnosis', 'engine', 'error_flow', 'fault_flow', 'order', 'pooling', 'reruns',
    'scan', 'verdicts',
  ],
  'analysis/following': [
    'accusing', 'answer', 'attempt', 'choices', 'confirming', 'culprit', 'damage', 'effects', 'follower', 'ledger',
    'leftovers', 'matching', 'moves', 'placing', 'prospects', 'sheets', 'value', 'weights',
  ],
  'analysis/report': [
    'comparison_text', 'csv_report', 'discretion', 'explain', 'followed_report', 'histograms', 'html_report',
    'json_report', 'metric_columns', 'page', 'scan_html', 'scan_report', 'scan_text', 'sentences', 'tensor_text',
    'terminal', 'words',
  ],
  'commands': [
    'check_job', 'compare_job', 'convert', 'live_check', 'long_scan', 'merge_views', 'pack_files', 'requests',
    'scan_job', 'summaries', 'tensor_export', 'transfer', 'unpack_files',
  ],
  'kernel': ['kernel_library'],
  'kernel/trace': [
    'describe', 'emitter', 'log_reader', 'log_scanner', 'operands', 'races', 'recording', 'syntax', 'tables', 'task',
    'task_graph', 'timeline', 'view_index',
  ],
  'kernel/ring': [
    'export', 'host', 'kernel_file', 'marker', 'print', 'printf', 'records', 'ring_reader', 'saver', 'text',
  ],
  'kernel/replay': ['gate', 'recorded_task', 'replay', 'tdump_writer'],
}

# Highway compiles these once for each instruction set, by including them again.
simd_sources = ['tensor/metrics_kernels.cpp', 'tensor/statistics_kernels.cpp']
runtime_libraries = [static_library('simd', simd_sources, dependencies: runtime_deps, override_options: 'unity=off')]

# A library for each folder, so that the plugin links none of the readers.
plugin_libraries = runtime_libraries
foreach folder, names : folders
  sources = []
  foreach name : names
    sources += folder / name + '.cpp'
  endforeach
  runtime_libraries += static_library(
    folder.underscorify(), sources, report_page, dependencies: runtime_deps, override_options: unity_options,
  )
  if folder in ['support', 'tensor', 'format', 'capture', 'worker']
    plugin_libraries += runtime_libraries[-1]
  endif
endforeach
worker_dep = declare_dependency(link_with: plugin_libraries, dependencies: runtime_deps)
datadump_dep = declare_dependency(link_with: runtime_libraries, compile_args: public_args, dependencies: runtime_deps + reader_deps)

install_data(
  'kernel/ring/producer/debug.hpp',
  'kernel/ring/producer/debug_records.hpp',
  'kernel/ring/producer/debug_rings.hpp',
  install_dir: header_dir,
)
