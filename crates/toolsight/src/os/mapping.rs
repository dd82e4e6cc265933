//! A stretch of a file as memory, so that writing to it takes no system call.
//!
//! Such a write fails by a signal, as when someone shortens the file or its disk goes away. That would end the
//! process, so a handler lends the write other memory to finish in, and it then reports an error like any other.

#![expect(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{Ordering, compiler_fence};
use std::{mem, ptr};

use memmap2::{Advice, MmapMut, MmapOptions};

/// Local file systems on which every reader sees what is put into a mapping: ext4, XFS and tmpfs.
const FILE_SYSTEMS: [u32; 3] = [0xef53, 0x5846_5342, 0x0102_1994];

/// What was to be done on a bus error before our handler; `None` if that could not be installed.
static EARLIER_ACTION: OnceLock<Option<libc::sigaction>> = OnceLock::new();

thread_local! {
    /// The first address that this thread is writing to, and the one after the last.
    static WRITING: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    static HAS_FAILED: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug)]
pub struct Mapping(MmapMut);

impl Mapping {
    /// A process that is not [ours](super::own_this_process) maps nothing, and so gets no handler.
    pub fn is_possible(file: &File) -> bool {
        super::is_process_ours()
            && rustix::fs::fstatfs(file).is_ok_and(|it| FILE_SYSTEMS.contains(&(it.f_type as u32)))
            && EARLIER_ACTION.get_or_init(install_handler).is_some()
    }

    /// Maps a file from `start` to its end, where that [is possible](Self::is_possible).
    pub fn of(file: &File, start: u64) -> io::Result<Self> {
        // SAFETY: the memory is never read, so it does not matter if the file changes. Only `write` touches it.
        let memory = unsafe { MmapOptions::new().offset(start).map_mut(file) }?;
        // Or else the first write to each page would take longer than a system call.
        let _ = memory.advise(Advice::PopulateWrite);
        Ok(Self(memory))
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// What is written outlives us, as after a system call. After an error the mapping is of no more use.
    pub fn write(&mut self, at: usize, bytes: &[u8]) -> io::Result<()> {
        let place = &mut self.0[at..at + bytes.len()];
        WRITING.set((place.as_ptr().addr(), place.as_ptr_range().end.addr()));
        compiler_fence(Ordering::SeqCst);
        place.copy_from_slice(bytes);
        compiler_fence(Ordering::SeqCst);
        WRITING.set((0, 0));
        if HAS_FAILED.take() { Err(io::ErrorKind::WriteZero.into()) } else { Ok(()) }
    }
}

fn install_handler() -> Option<libc::sigaction> {
    // The first look-up of this is not fit for a handler.
    let _ = rustix::param::page_size();
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let [mut ours, mut earlier]: [libc::sigaction; 2] = mem::zeroed();
        ours.sa_sigaction = on_bus_error as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        (libc::sigaction(libc::SIGBUS, &ours, &mut earlier) == 0).then_some(earlier)
    }
}

/// The instruction that failed runs again when this returns.
extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    let ((first, end), page_size) = (WRITING.get(), rustix::param::page_size());
    // SAFETY: the system passes a valid `info`. A page that a write of ours is in belongs wholly to its mapping, and
    // goes when that is dropped. These calls take no lock.
    unsafe {
        let address = (*info).si_addr();
        if (first..end).contains(&address.addr()) {
            let page = address.map_addr(|address| address / page_size * page_size);
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            if libc::mmap(page, page_size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) == page {
                return HAS_FAILED.set(true);
            }
        }
        // It is not ours, so it is to end as it would have.
        let earlier = EARLIER_ACTION.get().copied().flatten().unwrap_or_else(|| mem::zeroed());
        libc::sigaction(signal, &earlier, ptr::null_mut());
    }
}
