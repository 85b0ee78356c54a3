/* Arrow columns and tables. */
#include "call.h"

PyMethodDef column_functions[] = {{0}};
