//! What a kernel's pointer parameters take.

use std::fmt;
use std::marker::PhantomData;

use super::binding::{Access, Stream};

macro_rules! pointer_trait {
    ($(#[$about:meta])* $name:ident $(<$element:ident>)?) => {
        $(#[$about])*
        pub trait $name $(<$element>)? {
            /// The address, and what orders the launch among other uses of the memory.
            #[doc(hidden)]
            fn address<'a>(self, stream: &'a Stream) -> (u64, Access<'a>)
            where
                Self: 'a;
        }

        impl $(<$element>)? $name $(<$element>)? for Null {
            #[inline]
            fn address<'a>(self, _: &'a Stream) -> (u64, Access<'a>)
            where
                Self: 'a,
            {
                (0, Access::default())
            }
        }

        impl<T> $name $(<$element>)? for Ptr<T> {
            #[inline]
            fn address<'a>(self, _: &'a Stream) -> (u64, Access<'a>)
            where
                Self: 'a,
            {
                (self.0, Access::default())
            }
        }

        impl<$($element,)? P: $name $(<$element>)?> $name $(<$element>)? for Option<P> {
            #[inline]
            fn address<'a>(self, stream: &'a Stream) -> (u64, Access<'a>)
            where
                Self: 'a,
            {
                self.map_or((0, Access::default()), |pointer| pointer.address(stream))
            }
        }
    };
}

pointer_trait! {
    /// What a `const T*` takes: a reference to a device buffer or view, a [`Ptr`], [`Null`], or an
    /// `Option` of one.
    #[diagnostic::on_unimplemented(
        message = "the kernel reads device memory of `{T}` here, and `{Self}` is not that",
        note = "pass `&buffer`, `&view`, `Null` or a `Ptr<{T}>`"
    )]
    Buffer<T>
}

pointer_trait! {
    /// What a `T*` takes: a mutable reference to a device buffer or view, a [`Ptr`], [`Null`], or
    /// an `Option` of one.
    #[diagnostic::on_unimplemented(
        message = "the kernel writes device memory of `{T}` here, and `{Self}` is not that",
        note = "pass `&mut buffer`, `&mut view`, `Null` or a `Ptr<{T}>`"
    )]
    BufferMut<T>
}

pointer_trait! {
    /// What a `const void*` takes: a [`Buffer`] of any element.
    #[diagnostic::on_unimplemented(
        message = "the kernel reads device memory here, and `{Self}` is not that",
        note = "pass `&buffer`, `&view`, `Null` or a `Ptr`"
    )]
    AnyBuffer
}

pointer_trait! {
    /// What a `void*` takes: a [`BufferMut`] of any element.
    #[diagnostic::on_unimplemented(
        message = "the kernel writes device memory here, and `{Self}` is not that",
        note = "pass `&mut buffer`, `&mut view`, `Null` or a `Ptr`"
    )]
    AnyBufferMut
}

/// The null pointer, for a parameter of any pointer type.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// A raw device pointer, and the type of a pointer inside a struct.
///
/// It neither keeps its memory alive nor orders its uses on different streams.
#[repr(transparent)]
pub struct Ptr<T>(u64, PhantomData<fn() -> T>);

impl<T> Ptr<T> {
    /// The null pointer.
    pub const fn null() -> Self {
        Self::from_raw(0)
    }

    /// The pointer with this address, a `CUdeviceptr`.
    pub const fn from_raw(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// The start of a buffer or view, for use on `stream`.
    pub fn of(buffer: impl Buffer<T>, stream: &Stream) -> Self {
        Self::from_raw(buffer.address(stream).0)
    }

    /// Its address, a `CUdeviceptr`.
    pub const fn as_raw(self) -> u64 {
        self.0
    }

    /// The same address with another element type.
    pub const fn cast<U>(self) -> Ptr<U> {
        Ptr::from_raw(self.0)
    }

    /// The pointer `count` elements further on.
    #[must_use]
    pub const fn add(self, count: usize) -> Self {
        let bytes = (count as u64).wrapping_mul(std::mem::size_of::<T>() as u64);
        Self::from_raw(self.0.wrapping_add(bytes))
    }
}

impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T> Default for Ptr<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> PartialEq for Ptr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Ptr<T> {}

impl<T> fmt::Debug for Ptr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ptr({:#x})", self.0)
    }
}
