doc: What the plugin returns, and the error codes of the CANN runtime that a host turns it into.
namespace: datadump

enums:
  Status:
    doc: The result of a plugin call, a hook, a dump or a kernel launch.
    type: u32
    open: true
    values:
      ok: 0
      invalid_param: 1
      no_memory: 2
      not_supported: 3
      runtime_error: {value: 4, doc: The driver or a hook failed.}
      open_so_failed: 5
      symbol_not_found: 6
      kernel_failed: {value: 7, doc: A kernel threw an exception.}
      internal_error: 8
      datadump_parse_failed: 9
      datadump_op_not_found: 10
      datadump_address_invalid: 11
      datadump_tensor_invalid: 12
      datadump_create_dir_failed: 13
      datadump_open_file_failed: 14
      datadump_write_file_failed: 15

  RuntimeError:
    doc: The runtime's internal rtError_t.
    type: u32
    open: true
    attributes:
      public_code: {type: optional u32, doc: "What an application receives, where that is established."}
    values:
      none: {value: 0, public_code: 0}
      drv_err: {value: 0x07020010, public_code: 507899}
      stream_null: {value: 0x07030001}
      context_null: {value: 0x07070001, public_code: 107002}
      kernel_lookup: {value: 0x07080003, public_code: 507027}
      symbol_not_found: {value: 0x0708000A, public_code: 107042}
      datadump_null: {value: 0x070D0001, public_code: 507000}
      datadump_file: {value: 0x070D0004, public_code: 107010}
      datadump_address: {value: 0x070D0005, public_code: 507000}
      invalid_value: {value: 0x07110001, public_code: 107000}
      feature_not_support: {value: 0x0711000D, public_code: 207000}
      memory_allocation: {value: 0x0711000E, public_code: 207001}
      host_func_exe_failed: {value: 0x07110018, public_code: 507000}
      tsfw_aicpu_timeout: {value: 0x07150028, public_code: 507017}
      tsfw_aicpu_exception: {value: 0x0715002A, public_code: 507018}
      aicpu_internal_error: {value: 0x07180001, public_code: 507900}

mappings:
  to_runtime_error:
    doc: What a host returns for the result of a plugin call.
    from: Status
    to: RuntimeError
    cases:
      ok: none
      invalid_param: invalid_value
      no_memory: memory_allocation
      not_supported: feature_not_support
      runtime_error: drv_err
      open_so_failed: kernel_lookup
      symbol_not_found: symbol_not_found
      kernel_failed: tsfw_aicpu_exception
      internal_error: aicpu_internal_error
      datadump_parse_failed: invalid_value
      datadump_op_not_found: datadump_null
      datadump_address_invalid: datadump_address
      datadump_tensor_invalid: invalid_value
      datadump_create_dir_failed: datadump_file
      datadump_open_file_failed: datadump_file
      datadump_write_file_failed: datadump_file
    unlisted: aicpu_internal_error

  to_status:
    doc: What a hook returns to the plugin for the result of a runtime call.
    from: RuntimeError
    to: Status
    cases:
      none: ok
      drv_err: runtime_error
      stream_null: invalid_param
      context_null: runtime_error
      kernel_lookup: runtime_error
      symbol_not_found: runtime_error
      datadump_null: runtime_error
      datadump_file: runtime_error
      datadump_address: runtime_error
      invalid_value: invalid_param
      feature_not_support: not_supported
      memory_allocation: no_memory
      host_func_exe_failed: runtime_error
      tsfw_aicpu_timeout: runtime_error
      tsfw_aicpu_exception: runtime_error
      aicpu_internal_error: runtime_error
    unlisted: runtime_error
