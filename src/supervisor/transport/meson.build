vmq_sources += files(
  'agent-transport.c',
  'handshake.c',
  'ssh-transport.c',
  'transport.c',
  'transport-choice.c',
)
