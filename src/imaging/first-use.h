/* Making a machine from the name of an image, which may have to be built first. */
#pragma once

#include "src/imaging/image.h"
#include "src/provision/create.h"

/* The image that a machine of the image @name with the options and test disks of @request is a clone of; NULL
 * unless that has been built. The caller frees it. */
VmqImage *vmq_image_open_for(const VmqContext *context, const char *name, const VmqMachineRequest *request);

/* Checks what can be checked of @request, and then opens its image, building it if this is its first use; the
 * time that this takes is added to @deadline. @image, which the caller frees, is set to NULL for a machine
 * with no image. */
gboolean vmq_machine_request_prepare(const VmqContext *context, const VmqMachineRequest *request,
                                     VmqImage **image, gint64 *deadline, GError **error);

/* The above and vmq_guest_create, for a machine that is named after @purpose and is leased to this command.
 * If @request has a lifetime of VMQ_LIFETIME_KEPT, it stays instead. The request's name is not used. The
 * caller frees the result. */
VmqGuest *vmq_guest_create_fresh(const VmqContext *context, const char *purpose,
                                 const VmqMachineRequest *request, gint64 *deadline, GError **error);

/* The result of --dry-run. Nothing is built or written. The caller frees the result. */
JsonObject *vmq_machine_request_dry_run(const VmqContext *context, const VmqMachineRequest *request,
                                        GError **error);
