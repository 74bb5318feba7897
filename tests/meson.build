catch2_dep = dependency('catch2-with-main', required: false)
test_sources = []
if not catch2_dep.found()
  catch2_dep = dependency('catch2')
  test_sources += files('support/catch_main.cpp')
endif

test_deps = [schema_dep]

subdir('codegen')

# Tests are compiled without optimisation, which halves the build; the code that they test is not.
executable(
  'datadump-tests',
  test_sources,
  dependencies: [catch2_dep, test_deps],
  override_options: ['optimization=0'],
  export_dynamic: true,
)
