// A host for one OpenCL kernel, which works in the buffers where they lie.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include "serve.h"

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem memory[MOST_BUFFERS];
static cl_int status;

static void check(const char *call) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "error: %s gave %d\n", call, status);
    exit(1);
}
#define CALL(call) (status = call, check(#call))
#define MAKE(to, call) (to = call, check(#call))

static void acquire(void) {
    cl_platform_id platform;
    CALL(clGetPlatformIDs(1, &platform, NULL));
    CALL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    MAKE(context, clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    MAKE(queue, clCreateCommandQueueWithProperties(context, device, NULL, &status));
}

static void prepare(void) {
    cl_program program;
    MAKE(program, clCreateProgramWithSource(context, 1, &source, NULL, &status));
    if (clBuildProgram(program, 1, &device, "-cl-std=CL3.0", NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
    }
    MAKE(kernel, clCreateKernel(program, name, &status));
    cl_uint argument = 0;
    for (size_t i = 0; i < buffer_count; i++) {
        if (roles[i] == UNUSED) continue;
        MAKE(memory[i], clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes[i], buffers[i], &status));
        CALL(clSetKernelArg(kernel, argument++, sizeof memory[i], &memory[i]));
    }
    for (size_t i = 0; i < scalar_count; i++) CALL(clSetKernelArg(kernel, argument++, 4, &scalars[i]));
}

static void run(void) {
    for (size_t i = 0; i < buffer_count; i++)
        if (roles[i] == ZEROED) memset(buffers[i], 0, bytes[i]);
    CALL(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, geometry, geometry + 2, 0, NULL, NULL));
    CALL(clFinish(queue));
}
