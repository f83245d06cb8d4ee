/* A driver that does nothing, so that only the shim's cost is left. Unread arguments need no declaration. */
int cuLaunchKernel(void);
int cuMemAlloc_v2(void);

int cuLaunchKernel(void) {
    return 0;
}

int cuMemAlloc_v2(void) {
    return 0;
}
