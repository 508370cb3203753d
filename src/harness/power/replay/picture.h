/* The timeline of one recording, as SVG. */
#pragma once

#include "src/harness/power/check/check.h"

/* Draws the recording of @shown, and those of @checks that are its. */
void vmq_power_append_picture(GString *out, const GPtrArray *checks, const VmqPowerCheck *shown);

/* Appends the guest's or the user's @text, which may be NULL, so that it stays text in HTML. */
void vmq_html_append_text(GString *out, const char *text);
