plan_dep = declare_dependency(
  link_with: static_library(
    'datadump_plan',
    'execute_plan.cpp',
    'plan.cpp',
    'record_plan.cpp',
    'run_plan.cpp',
    'tracer.cpp',
    dependencies: loader_dep,
  ),
  dependencies: softdev_dep,
)
