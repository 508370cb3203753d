/* Building an image: from a base in the store or a built-in recipe, through packages and commands. */
#pragma once

#include "images/store.h"
#include "src/imaging/build-plan.h"

/* Builds the image @name, and opens it for the caller to free. If it is there already, made from the same
 * inputs, it is only opened, and @changed is set to FALSE. The caller has confined the paths of @plan. */
VmqImage *vmq_image_build(const VmqContext *context, const char *name, const VmqBuildPlan *plan,
                          gboolean *changed, GError **error);

/* A draft of @base, which has a name, with @packages added, and with @root_size unless that is 0. The caller
 * has checked the packages, and frees it. */
VmqImageDraft *vmq_image_draft_derive(const VmqContext *context, const VmqImage *base,
                                      const char *const *packages, guint64 root_size, GError **error);
