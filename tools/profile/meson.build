accy_sources += files('profile.c')
accy_commands += ['profile']
