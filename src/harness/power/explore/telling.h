/* The states of a whole machine that are the likeliest not to boot. Each costs a boot, so their order
 * matters. */
#pragma once

#include "src/harness/power/record/recording.h"

/* At most @most VmqCrashState of @recording, all different, the most telling first. The caller frees them. */
GPtrArray *vmq_list_telling_states(const VmqRecording *recording, guint most);
