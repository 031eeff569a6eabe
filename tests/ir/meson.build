host_tests += {
  'ir_emitter': files('test_emitter.c'),
  'ir_folding': files('test_folding.c'),
  'ir_misuse': files('test_misuse.c'),
}
device_tests += {'ir_values': files('test_values.c')}
fuzz_targets += {'builder': files('fuzz_builder.c')}
