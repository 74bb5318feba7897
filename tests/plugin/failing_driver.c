// Stands for an installed driver that has no device. Only its first call is ever made.
#define EXPORT __attribute__((visibility("default")))

EXPORT int halSqCqAllocate(void) { return 77; }
EXPORT int halSqCqFree(void) { return 1; }
EXPORT int halCqReportIrqWait(void) { return 1; }
EXPORT int halCqReportGet(void) { return 1; }
EXPORT int halSqMemGet(void) { return 1; }
EXPORT int halSqMsgSend(void) { return 1; }
EXPORT int halReportRelease(void) { return 1; }
