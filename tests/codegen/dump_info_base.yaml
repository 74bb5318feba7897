# A dump info that the plugin accepts, as a base for fixtures.
model: {action: load, model_id: 7, dump_mode: all, dump_data: tensor}
model_name: net
dump_path: dumps
ops:
  - task_id: 1
    name: add
    type: Add
    original_names: [left, right]
    inputs: [&tensor {data_type: float16, address_type: raw, region: {address: 4096, size: 8}, shape: [4], original_shape: [4]}]
    outputs: [{<<: *tensor, original_name: left}]
