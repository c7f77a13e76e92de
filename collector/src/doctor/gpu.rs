//! What NVIDIA's driver says of this machine's GPUs, and what it lets us see of a fault.

use std::path::Path;
use std::{env, fs};

use cudarc::driver::result::{self, DriverError, device};
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use object::{Object, ObjectSymbol};
use support::fault_queue::{FaultQueue, Unavailable};

use super::Observation;
use crate::record::sanitizer;

const NO_GPU: &str = "Use `presentable run --simulate` for GCC and LLVM programs, or run on a GPU node.";
/// The first that tells a kernel's parameters.
const OLDEST_FULL_DRIVER: i32 = 12_040;

struct Gpus {
    names: Vec<String>,
    /// 12040 is CUDA 12.4.
    version: i32,
    reach_pageable_memory: bool,
}

pub(super) fn observations() -> Vec<Observation> {
    // SAFETY: loading the driver runs its constructors, which need nothing of us.
    let gpus = match unsafe { sys::is_culib_present() }.then(ask) {
        Some(Ok(gpus)) if !gpus.names.is_empty() => gpus,
        None | Some(Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY))) => {
            return vec![Observation::limited("GPU", "no NVIDIA GPU was found", NO_GPU)];
        }
        Some(Err(DriverError(error))) => {
            return vec![Observation::limited("GPU", format!("NVIDIA's driver does not start: {error:?}"), NO_GPU)];
        }
    };
    vec![gpus.inventory(), fault_pages(), sanitizer_library(), gpus.pageable_memory()]
}

fn ask() -> Result<Gpus, DriverError> {
    const PAGEABLE: CUdevice_attribute = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS;
    result::init()?;
    let mut gpus = Gpus { names: Vec::new(), version: 0, reach_pageable_memory: false };
    // SAFETY: the driver writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut gpus.version) }.result()?;
    for ordinal in 0..device::get_count()? {
        let gpu = device::get(ordinal)?;
        gpus.names.push(device::get_name(gpu)?);
        // SAFETY: the driver has just given us the device.
        gpus.reach_pageable_memory |= unsafe { device::get_attribute(gpu, PAGEABLE) }? != 0;
    }
    Ok(gpus)
}

impl Gpus {
    fn inventory(&self) -> Observation {
        let kinds = self.names.chunk_by(String::eq).map(|same| format!("{} x {}", same.len(), same[0]));
        let (major, minor) = (self.version / 1000, self.version % 1000 / 10);
        let text = format!("{}; driver for CUDA {major}.{minor}", kinds.collect::<Vec<_>>().join(", "));
        if self.version >= OLDEST_FULL_DRIVER {
            return Observation::works("GPU", text);
        }
        Observation::limited("GPU", text, "Kernel arguments are checked only with a driver for CUDA 12.4 or later.")
    }

    fn pageable_memory(&self) -> Observation {
        if !self.reach_pageable_memory {
            return Observation::works("memory", "kernels cannot reach pageable host memory, so a host pointer faults");
        }
        Observation::limited(
            "memory",
            "kernels can reach pageable host memory, so a host pointer works here and faults on other machines",
            "Such pointers are notes in a report: list them with `--notes`.",
        )
    }
}

fn sanitizer_library() -> Observation {
    let files = sanitizer::libraries();
    // Only a kernel shows whether it suits the driver.
    if let Some(path) = files.iter().find(|path| is_sanitizer(path)) {
        let text = format!("kernels are checked through {}; a run says if that is too old", path.display());
        return Observation::works("--deep", text);
    }
    let variable = sanitizer::variable().to_string_lossy();
    let (why, advice) = match env::var_os(sanitizer::variable()) {
        Some(value) => (
            format!("{variable}={} does not name NVIDIA's Sanitizer library", value.to_string_lossy()),
            format!("Unset {variable}, or set it to the path of libsanitizer-public.so."),
        ),
        None => (
            "NVIDIA's Sanitizer library was not found".into(),
            "Load a CUDA toolkit or the HPC SDK, or run `pip install nvidia-cuda-sanitizer-api`.".into(),
        ),
    };
    Observation::limited(
        "--deep",
        format!("{why}, so only the results of OpenACC and OpenMP kernels can be checked"),
        advice,
    )
}

fn is_sanitizer(path: &Path) -> bool {
    let Ok(bytes) = fs::read(path) else { return false };
    let is_entry = |symbol: object::Symbol| symbol.is_definition() && symbol.name() == Ok("sanitizerSubscribe");
    object::File::parse(&*bytes).is_ok_and(|library| library.dynamic_symbols().any(is_entry))
}

fn fault_pages() -> Observation {
    let Err(why) = FaultQueue::open() else {
        return Observation::works("faults", "the driver tells which page an illegal address is on");
    };
    let remedy = match why {
        Unavailable::NoNode(libc::ENOENT) => " In a container, pass that device node in.",
        Unavailable::NoNode(_) => " Ask for read and write access to that device node.",
        Unavailable::Refused => "",
    };
    Observation::limited(
        "faults",
        format!("the page of an illegal address cannot be seen: {why}"),
        format!("Without --deep, a pointer is then named only as probable.{remedy}"),
    )
}
