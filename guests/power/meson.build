# It goes into guests, as the agent does, and is built in the same way.
power_unwinder = files(
  'tracee.c',
  'unwind/call-site.c',
  'unwind/cfi.c',
  'unwind/code-map.c',
  'unwind/elf-object.c',
  'unwind/inflate.c',
  'unwind/line-ranges.c',
  'unwind/ranges.c',
)
power_sources = power_unwinder + files(
  'calls.c',
  'disk.c',
  'drain.c',
  'filler.c',
  'identity.c',
  'inspect.c',
  'main.c',
  'mapped-files.c',
  'opens.c',
  'outsiders.c',
  'record.c',
  'sandbox.c',
  'scope.c',
  'stack.c',
  'syscalls.c',
  'timeline.c',
  'trace.c',
  'tree.c',
  'user.c',
  'writeback.c',
)

power_program = executable('vmq-power-unstripped', power_sources, kwargs: guest_program_options)
vmq_power = [custom_target('vmq-power', input: power_program, output: 'vmq-power',
  command: [find_program('strip'), '-o', '@OUTPUT@', '@INPUT@'],
)]

if vmq_agent_arm64.length() > 0
  vmq_power += custom_target('vmq-power-aarch64', output: 'vmq-power-aarch64',
    input: arm64_compile.process(power_sources),
    command: [arm64_gcc, '-static', '-s', '-Wl,--gc-sections', '-o', '@OUTPUT@', '@INPUT@'],
  )
endif
