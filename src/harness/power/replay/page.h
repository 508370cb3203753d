/* The timeline of a power test, as an HTML page with no script and nothing to fetch. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/test.h"

/* The page, with the cut of @shown marked. The test has its summary. The caller frees it. */
char *vmq_power_page(const VmqPowerTest *test, const VmqPowerCheck *shown);
