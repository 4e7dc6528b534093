include "LoopOps.td"
include "ModelOps.td"
include "SiteOps.td"
include "TensorOps.td"
