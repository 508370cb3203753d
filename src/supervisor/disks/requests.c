/* Makes the recorder from the start request, and passes requests on to it. */
#include "src/supervisor/disks/requests.h"

#include "src/machine/layout.h"

gboolean vmq_supervisor_serve_disks(VmqSupervisor *supervisor, const VmqStartRequest *start, GArray *sockets,
                                    GError **error)
{
    if (!start->logged->len)
        return TRUE;
    g_autofree char *log_path = vmq_path(supervisor->dir, VMQ_FILE_WRITES);
    supervisor->recorder = vmq_disk_recorder_new(log_path, error);
    if (!supervisor->recorder)
        return FALSE;
    for (guint i = 0; i < start->logged->len; i++) {
        const VmqLoggedDisk *disk = &g_array_index(start->logged, VmqLoggedDisk, i);
        g_autofree char *path = vmq_path(supervisor->dir, disk->file);
        const VmqFd socket = vmq_disk_recorder_add(supervisor->recorder, disk->kind, path, error);
        if (socket < 0)
            return FALSE;
        g_array_append_val(sockets, socket);
    }
    return TRUE;
}

void vmq_supervisor_stop_disks(VmqSupervisor *supervisor)
{
    g_clear_pointer(&supervisor->recorder, vmq_disk_recorder_free);
}

/* Refuses @request if there is none. */
static gboolean has_recorder(const VmqSupervisor *supervisor, VmqRequest *request)
{
    if (!supervisor->recorder)
        vmq_request_refuse(request, VMQ_ERROR_NOT_RUNNING, "no disk is being recorded");
    return supervisor->recorder != NULL;
}

void vmq_supervisor_begin_write_log(VmqSupervisor *supervisor, VmqRequest *request)
{
    if (!has_recorder(supervisor, request))
        return;
    g_autoptr(GError) error = NULL;
    vmq_disk_recorder_begin_log(supervisor->recorder, &error);
    vmq_request_answer(request, NULL, error);
}

/* The log of a QEMU that has ended is whole. */
void vmq_supervisor_end_write_log(VmqSupervisor *supervisor, VmqRequest *request)
{
    g_autoptr(GError) error = NULL;
    if (supervisor->recorder)
        vmq_disk_recorder_end_log(supervisor->recorder, &error);
    vmq_request_answer(request, NULL, error);
}

void vmq_supervisor_fail_request(VmqSupervisor *supervisor, VmqRequest *request)
{
    if (!has_recorder(supervisor, request))
        return;
    JsonObject *body = vmq_request_body(request);
    const VmqRequestFault fault = {.command = vmq_json_bool(body, "flush") ? VMQ_NBD_FLUSH : VMQ_NBD_WRITE,
                                   .disk = (guint)vmq_json_int(body, "disk", 0),
                                   .number = (guint)vmq_json_int(body, "number", 0),
                                   .lasts = vmq_json_bool(body, "lasts")};
    vmq_disk_recorder_inject(supervisor->recorder, fault);
    vmq_request_answer(request, NULL, NULL);
}
