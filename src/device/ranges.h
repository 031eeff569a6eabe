/* Named ranges of the calling thread, which Nsight shows above the work that they enqueue. */
#ifndef ACCY_RANGES_H
#define ACCY_RANGES_H

void range_begin(const char *name);
void range_end(void);

#endif
