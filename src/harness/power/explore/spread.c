/* Halves the step until every number has been taken. */
#include "src/harness/power/explore/spread.h"

guint *vmq_spread_order(guint count)
{
    guint *order = g_new0(guint, count + 1);
    guint taken = 1;
    for (guint step = count > 1 ? 1U << (g_bit_storage(count - 1) - 1) : 0; step; step /= 2)
        for (guint number = step; number < count; number += 2 * step)
            order[taken++] = number;
    return order;
}
