//! The few calls of the Driver API that a host needs, on the default stream. A crate such as cudarc has them all.
use std::ffi::{c_char, c_void, CString};
use std::ptr::{null, null_mut};

type Handle = *mut c_void;

const MULTIPROCESSOR_COUNT: i32 = 16;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: i32 = 8;

#[rustfmt::skip]
#[link(name = "libcuda.so.1", modifiers = "+verbatim")]
extern "C" {
    fn cuInit(flags: u32) -> i32;
    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32) -> i32;
    fn cuCtxSetCurrent(context: Handle) -> i32;
    fn cuDeviceGetAttribute(value: *mut i32, attribute: i32, device: i32) -> i32;
    fn cuModuleLoadData(module: *mut Handle, ptx: *const c_char) -> i32;
    fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> i32;
    fn cuFuncSetAttribute(function: Handle, attribute: i32, value: i32) -> i32;
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, function: Handle, threads: i32, shared: usize) -> i32;
    fn cuMemAlloc_v2(address: *mut u64, bytes: u64) -> i32;
    fn cuMemcpyHtoD_v2(to: u64, from: *const u32, bytes: usize) -> i32;
    fn cuMemcpyDtoH_v2(to: *mut u32, from: u64, bytes: usize) -> i32;
    fn cuMemsetD8Async(address: u64, byte: u8, bytes: u64, stream: Handle) -> i32;
    fn cuLaunchKernel(function: Handle, x: u32, y: u32, z: u32, threads_x: u32, threads_y: u32, threads_z: u32,
        shared: u32, stream: Handle, parameters: *const *const u64, extra: *const Handle) -> i32;
    fn cuLaunchCooperativeKernel(function: Handle, x: u32, y: u32, z: u32, threads_x: u32, threads_y: u32,
        threads_z: u32, shared: u32, stream: Handle, parameters: *const *const u64) -> i32;
}

macro_rules! check {
    ($call:expr) => {
        assert_eq!(unsafe { $call }, 0, "{} failed", stringify!($call))
    };
}

/// GPU 0 with one module. What it allocates lasts as long as the process.
pub struct Gpu {
    module: Handle,
    multiprocessors: i32,
}

pub struct Function {
    handle: Handle,
    threads: u32,
    shared: u32,
    pub resident_blocks: u32,
}

impl Gpu {
    pub fn open(ptx: &str) -> Gpu {
        let (mut context, mut module, mut multiprocessors) = (null_mut(), null_mut(), 0);
        let ptx = CString::new(ptx).unwrap();
        check!(cuInit(0));
        check!(cuDevicePrimaryCtxRetain(&mut context, 0));
        check!(cuCtxSetCurrent(context));
        check!(cuDeviceGetAttribute(&mut multiprocessors, MULTIPROCESSOR_COUNT, 0));
        check!(cuModuleLoadData(&mut module, ptx.as_ptr()));
        Gpu { module, multiprocessors }
    }

    pub fn function(&self, entry: &str, threads: u32, shared: u32) -> Function {
        let (mut handle, mut blocks) = (null_mut(), 0);
        let entry = CString::new(entry).unwrap();
        check!(cuModuleGetFunction(&mut handle, self.module, entry.as_ptr()));
        check!(cuFuncSetAttribute(handle, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared as i32));
        check!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, handle, threads as i32, shared as usize));
        Function { handle, threads, shared, resident_blocks: (blocks * self.multiprocessors) as u32 }
    }

    pub fn alloc(&self, bytes: u64) -> u64 {
        let mut address = 0;
        check!(cuMemAlloc_v2(&mut address, bytes.max(1)));
        address
    }

    pub fn upload(&self, to: u64, words: &[u32]) {
        check!(cuMemcpyHtoD_v2(to, words.as_ptr(), 4 * words.len()));
    }

    pub fn download(&self, from: u64, count: usize) -> Vec<u32> {
        let mut words = vec![0; count];
        check!(cuMemcpyDtoH_v2(words.as_mut_ptr(), from, 4 * count));
        words
    }

    pub fn fill(&self, address: u64, byte: u8, bytes: u64) {
        check!(cuMemsetD8Async(address, byte, bytes, null_mut()));
    }
}

impl Function {
    /// CUDA's hosts are little-endian, so a 32-bit parameter is the start of its value.
    pub fn launch(&self, blocks: u32, cooperative: bool, arguments: &[u64]) {
        let pointers: Vec<*const u64> = arguments.iter().map(|value| value as *const u64).collect();
        let (f, threads, shared, pointers) = (self.handle, self.threads, self.shared, pointers.as_ptr());
        if cooperative {
            check!(cuLaunchCooperativeKernel(f, blocks, 1, 1, threads, 1, 1, shared, null_mut(), pointers));
        } else {
            check!(cuLaunchKernel(f, blocks, 1, 1, threads, 1, 1, shared, null_mut(), pointers, null()));
        }
    }
}
