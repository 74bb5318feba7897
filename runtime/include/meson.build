# The public headers: those that the manual shows, and those that they include. tests/layout holds this list to that.
public_headers = {
  'plugin': ['loader'],
  'runtime/analysis/blame': ['compare', 'scan'],
  'runtime/analysis/dataflow': ['dataflow', 'graph'],
  'runtime/analysis/measure': ['deviation', 'judgement', 'pattern', 'row'],
  'runtime/analysis/pairing': ['pairing'],
  'runtime/analysis/report': ['metric_columns', 'report', 'scan_report'],
  'runtime/analysis/rules': ['cause'],
  'runtime/capture': [
    'capture', 'capturer', 'dumper', 'file_system', 'mapping_ops', 'memory', 'op', 'registry', 'settings', 'steps',
  ],
  'runtime/commands': ['compare_job', 'convert', 'summaries'],
  'runtime/executor': ['acl_json', 'config', 'events', 'subscriber'],
  'runtime/format': ['call', 'file_name', 'overflow_record', 'statistics_csv', 'tdump_file'],
  'runtime/kernel': ['kernel_library'],
  'runtime/kernel/replay': ['gate', 'tdump_writer'],
  'runtime/kernel/trace': ['emitter', 'operands', 'task'],
  'runtime/store': [
    'checksum', 'dump', 'filter', 'index', 'listing', 'run', 'tensor_array', 'tensor_reader', 'unfinished',
  ],
  'runtime/support': [
    'bytes', 'descriptor', 'hash', 'input_file', 'json_writer', 'kept_vector', 'log', 'mapped_file', 'outcome',
    'parallel', 'problem_kind', 'shared_library',
  ],
  'runtime/tensor': [
    'codes', 'elements', 'formats', 'layout', 'metrics', 'metrics_kernels', 'npy', 'numbers', 'statistics',
    'strided_copy', 'tolerance',
  ],
  'runtime/worker': ['driver', 'service'],
}

public_include = include_directories('.')
install_headers('datadump/datadump.hpp', subdir: 'datadump')
foreach folder, names : public_headers
  foreach name : names
    install_headers(meson.project_source_root() / folder / name + '.hpp', subdir: 'datadump' / folder)
  endforeach
endforeach
