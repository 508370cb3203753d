/* An order of which any beginning is spread over the whole. */
#pragma once

#include <glib.h>

/* The numbers below @count: 0, the middle, the quarters, and so on. The caller frees them. */
guint *vmq_spread_order(guint count);
