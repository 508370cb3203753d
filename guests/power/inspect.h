/* `vmq-power inspect`: recovers one crash state after another, and looks at each as the host asks. */
#pragma once

/* Answers requests on standard input until it ends. Returns an exit status. */
int vmq_inspect(void);
