/* The server's end of the NBD protocol, as far as QEMU needs it for one disk on a socket pair. */
#pragma once

#include <glib.h>

typedef enum {
    VMQ_NBD_READ = 0,
    VMQ_NBD_WRITE = 1,
    VMQ_NBD_FLUSH = 3,
} VmqNbdCommand;

typedef enum {
    VMQ_NBD_OK = 0,
    VMQ_NBD_IO_ERROR = 5,
    VMQ_NBD_NO_SPACE = 28,
} VmqNbdResult;

typedef struct {
    VmqNbdCommand command;
    guint64 offset;
    guint32 length;
    void *bytes; /* that many: those of a write, or room for those of a read */
} VmqNbdRequest;

typedef VmqNbdResult (*VmqNbdFunc)(const VmqNbdRequest *request, gpointer data);

/* Offers a disk of @size bytes on the socket @fd, and has @func answer one request at a time.
 * It blocks until the client has gone. */
void vmq_nbd_serve(int fd, guint64 size, VmqNbdFunc func, gpointer data);
