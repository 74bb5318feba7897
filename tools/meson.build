subdir('softdev')
subdir('plan')
subdir('cli')
subdir('demo')
if get_option('benchmarks')
  subdir('bench')
endif

# All that is installed.
alias_target('product', cli, plugin)
