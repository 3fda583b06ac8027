#include "value.h"

extern "C" __global__ void fill(int *x) { *x = VALUE + OWN + MINE; }
