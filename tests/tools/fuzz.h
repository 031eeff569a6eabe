/* What the fuzz targets of the two readers share. */
#ifndef ACCY_FUZZ_H
#define ACCY_FUZZ_H

#include "accy/files/files.h"

/* Reads the input with the default options, and again with options that its last bytes choose. Aborts unless
 * each failure has a message, and each array is no larger than the input and survives both formats. */
void fuzz_reader(file_reader *reader, const uint8_t *data, size_t size);

#endif
