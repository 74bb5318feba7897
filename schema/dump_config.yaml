doc: What the check of an acl.json decides.
namespace: datadump::executor

enums:
  ConfigError:
    doc: Why a file is refused. CANN's calls return 100009 for each of them, and log the label.
    type: u32
    attributes:
      label: {type: string, doc: The code in messages.}
    values:
      bad_item: {value: 1, label: EP0001, doc: "An item is missing, empty or of the wrong type."}
      unknown_word: {value: 2, label: EP0002, doc: A value is not among those that its key takes.}
      bad_value: {value: 3, label: EP0003, doc: "A path, step, range or count is not valid."}
      not_json: {value: 4, label: EP0004, doc: The file cannot be read as JSON.}
      conflict: {value: 5, label: EP0005, doc: Another item excludes this one.}
      unsupported: {value: 100, label: unsupported, doc: "CANN accepts it, and datadump does not do it."}

  Kind:
    doc: What an accepted file switches on.
    type: u32
    values:
      none: {value: 0, doc: Nothing. What was on stays on.}
      data: {value: 1, doc: The tensors or statistics of selected operators.}
      watcher: {value: 2, doc: "The outputs of some operators, again after others have run."}
      overflow: {value: 3, doc: Operators that overflow.}
      exception_brief: {value: 4, doc: "The buffers of a task that faults, without types."}
      exception_norm: {value: 5, doc: The tensors of a task that faults.}
      exception_detail: {value: 6, doc: CANN writes a core file. datadump does as for `exception_brief`.}
