/* The image that a machine with --package is a clone of: its base with those packages added. A power test of
 * a machine's own disks has its root grown in the same way. It goes by the name of its base. */
#pragma once

#include "images/store.h"

/* How it differs from its base. */
typedef struct {
    const char *const *packages; /* names, and absolute paths of .deb files; borrowed */
    guint64 root_size;           /* 0 for that of the base */
} VmqDerivation;

/* Opens it, for the caller to free. The base and then the image are built if they are absent, once even if
 * several commands race. */
VmqImage *vmq_derived_image_obtain(const VmqContext *context, const char *base, VmqDerivation wanted,
                                   GError **error);

/* NULL unless it has been built. The caller frees it. */
VmqImage *vmq_derived_image_open(const VmqContext *context, const char *base, VmqDerivation wanted);

/* Checks what can be checked of its packages, and writes nothing. If the image is absent it gives a stand-in,
 * which has the settings of the base. The caller frees it. */
VmqImage *vmq_derived_image_peek(const VmqContext *context, const char *base, VmqDerivation wanted,
                                 GError **error);
