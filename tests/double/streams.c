// Streams and events. Each belongs to the context in which it was made.
#include "double.h"

CUcontext context_of_stream(CUstream stream) { return stream > CU_STREAM_PER_THREAD ? stream->context : current; }

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  IN_CONTEXT;
  *stream = calloc(1, sizeof **stream);
  (*stream)->context = current;
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  free(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  return (*context = context_of_stream(stream)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamSynchronize(CUstream stream) { return synchronise(context_of_stream(stream)); }
CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) { return CUDA_SUCCESS; }

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return cuMemcpyAsync(address, (CUdeviceptr)&value, sizeof value, stream);
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations, unsigned flags) {
  CUresult result = CUDA_SUCCESS;
  for (CUstreamBatchMemOpParams *one = operations; one < operations + count && !result; one++)
    result = one->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64
                 ? cuStreamWriteValue64(stream, one->writeValue.address, one->writeValue.value64, 0)
                 : CUDA_ERROR_NOT_SUPPORTED;
  return result;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  *event = malloc(sizeof **event);
  (*event)->context = current;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  free(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) { return cuCtxRecordEvent(context_of_stream(stream), event); }

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  event->context = context;
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) { return synchronise(event->context); }
CUresult cuEventQuery(CUevent event) { return cuEventSynchronize(event); }
