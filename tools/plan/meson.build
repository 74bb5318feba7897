plan_dep = declare_dependency(
  link_with: static_library(
    'datadump_plan',
    'json_item.cpp',
    'plan.cpp',
    'run_plan.cpp',
    dependencies: [loader_dep, dependency('nlohmann_json')],
  ),
  dependencies: softdev_dep,
)
