# With -g, a report gives each call's source line.
CFLAGS ?= -g -O2 -Wall -Wextra
# So that it runs in any Linux guest, tiny included.
LDFLAGS = -static

append:

clean:
	rm -f append

.PHONY: clean
