core_sources += files(
  'attr.c',
  'data_source.c',
  'decode_sample.c',
  'encode_sample.c',
  'events.c',
  'parts.c',
  'record.c',
)
