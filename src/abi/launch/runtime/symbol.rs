//! `__constant__` and `__device__` variables.

use std::marker::PhantomData;
use std::mem::{MaybeUninit, size_of, size_of_val};
use std::sync::Arc;
use std::{fmt, ops};

use super::binding::{Stream, sys};
use super::driver::{Failure, status};
use super::error::{Error, ErrorKind};
use super::module::{Item, Loaded, Module};
use super::pointer::Ptr;

/// A `const` device variable. It cannot be set: the compiler may have copied its value.
pub struct ConstSymbol<T> {
    address: u64,
    name: &'static str,
    module: Arc<Loaded>,
    value: PhantomData<fn() -> T>,
}

/// A `__constant__`, `__device__` or `__managed__` variable of a loaded module.
pub struct Symbol<T>(ConstSymbol<T>);

pub fn const_symbol<T>(module: &Module, item: &Item) -> Result<ConstSymbol<T>, Error> {
    let module = &module.loaded;
    let (address, size) = module.find("variable", item, |symbol| {
        let (mut address, mut size) = (0, 0);
        let name = symbol.as_ptr();
        // SAFETY: the module is loaded, and the name ends in NUL.
        status(unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut size, module.raw, name) })?;
        Ok((address, size))
    })?;
    let (name, expected) = (item.name, size_of::<T>());
    if size != expected {
        let message = format!("variable `{name}` has {size} bytes on this GPU, not {expected}");
        return Err(
            Error::new(ErrorKind::Limit, message).hint("give it one type in every architecture")
        );
    }
    Ok(ConstSymbol { address, name, module: Arc::clone(module), value: PhantomData })
}

pub fn symbol<T>(module: &Module, item: &Item) -> Result<Symbol<T>, Error> {
    const_symbol(module, item).map(Symbol)
}

impl<T> ConstSymbol<T> {
    /// Its value, once the work on `stream` is done.
    pub fn get(&self, stream: &Stream) -> Result<T, Error> {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: there is room for a `T`, and the variable holds one.
        unsafe {
            self.read(stream, value.as_mut_ptr())?;
            Ok(value.assume_init())
        }
    }

    /// Its address on the device.
    pub fn ptr(&self) -> Ptr<T> {
        Ptr::from_raw(self.address)
    }

    /// # Safety
    ///
    /// `to` has room for a `T`.
    unsafe fn read(&self, stream: &Stream, to: *mut T) -> Result<(), Error> {
        // SAFETY: both sides hold a `T`, and `copy` waits for the end.
        self.copy("read", stream, |stream| unsafe {
            sys::cuMemcpyDtoHAsync_v2(to.cast(), self.address, size_of::<T>(), stream)
        })
    }

    fn copy(
        &self,
        action: &str,
        stream: &Stream,
        start: impl FnOnce(sys::CUstream) -> sys::CUresult,
    ) -> Result<(), Error> {
        let failed = |failure: Failure| failure.during(format_args!("{action} `{}`", self.name));
        let stream = self.module.owner.stream(stream, self.name)?;
        let _current = self.module.owner.enter().map_err(failed)?;
        status(start(stream)).map_err(failed)?;
        // SAFETY: the stream is borrowed, so it is alive.
        status(unsafe { sys::cuStreamSynchronize(stream) }).map_err(failed)
    }
}

impl<T, const N: usize> ConstSymbol<[T; N]> {
    /// Like `get`, for an array that is too large for the stack.
    pub fn to_vec(&self, stream: &Stream) -> Result<Vec<T>, Error> {
        let mut values = Vec::<T>::with_capacity(N);
        // SAFETY: there is room for `N` elements, and all are written.
        unsafe {
            self.read(stream, values.as_mut_ptr().cast())?;
            values.set_len(N);
        }
        Ok(values)
    }
}

impl<T> Symbol<T> {
    /// Sets it after the work on `stream`, and waits for that.
    pub fn set(&self, stream: &Stream, value: &T) -> Result<(), Error> {
        self.write(stream, std::slice::from_ref(value))
    }

    fn write<V>(&self, stream: &Stream, values: &[V]) -> Result<(), Error> {
        let (bytes, most) = (size_of_val(values), size_of::<T>());
        if bytes > most {
            let message = format!("cannot set `{}`: {bytes} bytes, and it holds {most}", self.name);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        // SAFETY: both sides hold that many bytes, and `copy` waits for the end.
        self.copy("set", stream, |stream| unsafe {
            sys::cuMemcpyHtoDAsync_v2(self.address, values.as_ptr().cast(), bytes, stream)
        })
    }
}

impl<T, const N: usize> Symbol<[T; N]> {
    /// Like `set`, for the first elements of an array.
    pub fn set_slice(&self, stream: &Stream, values: &[T]) -> Result<(), Error> {
        self.write(stream, values)
    }
}

impl<T> ops::Deref for Symbol<T> {
    type Target = ConstSymbol<T>;

    fn deref(&self) -> &ConstSymbol<T> {
        &self.0
    }
}

impl<T> fmt::Debug for ConstSymbol<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at {:#x}", self.name, self.address)
    }
}

impl<T> fmt::Debug for Symbol<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
