//! Requests to an object store, each with a limit on its time.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{
    ObjectMeta, ObjectStore, ObjectStoreExt, ObjectStoreScheme, PutMode, RetryConfig, UpdateVersion,
};
use tokio::runtime::Runtime;

use crate::store::Error;

/// How long one request may take, with its retries.
const PATIENCE: Duration = Duration::from_secs(20);
/// A larger file goes in parts of this size. S3 takes 10,000 parts, of at least 5 MiB.
const PART_BYTES: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;
/// The requests that are under way at once for many small objects.
const AT_ONCE: usize = 32;

/// A small object, with what a conditional write needs to replace just this version of it.
pub struct Object {
    pub bytes: Vec<u8>,
    pub version: UpdateVersion,
}

pub struct Objects {
    store: Box<dyn ObjectStore>,
    runtime: Runtime,
    pub url: String,
}

impl Objects {
    /// The credentials and the endpoint come from each provider's usual variables.
    pub fn connect(url: &str) -> anyhow::Result<Self> {
        const FORMS: &str = "--store takes s3://BUCKET/PREFIX, gs://BUCKET/PREFIX or \
                             az://CONTAINER/PREFIX. A local folder goes with --data";

        // This fails only if a provider has been chosen already.
        let _ = crate::client::crypto_provider().install_default();
        let (scheme, prefix) =
            ObjectStoreScheme::parse(&url.parse().ok().context(FORMS)?).context(FORMS)?;

        // The sender of an upload retries too, so a store that is away is better told of soon.
        let retry = RetryConfig {
            max_retries: 3,
            retry_timeout: PATIENCE / 2,
            ..RetryConfig::default()
        };
        let store: Box<dyn ObjectStore> = match scheme {
            ObjectStoreScheme::AmazonS3 => {
                let builder = AmazonS3Builder::from_env();
                Box::new(builder.with_url(url).with_retry(retry).build()?)
            }
            ObjectStoreScheme::GoogleCloudStorage => {
                let builder = GoogleCloudStorageBuilder::from_env();
                Box::new(builder.with_url(url).with_retry(retry).build()?)
            }
            ObjectStoreScheme::MicrosoftAzure => {
                let builder = MicrosoftAzureBuilder::from_env();
                Box::new(builder.with_url(url).with_retry(retry).build()?)
            }
            _ => bail!(FORMS),
        };

        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        Ok(Objects {
            store: Box::new(PrefixStore::new(store, prefix)),
            runtime,
            url: url.into(),
        })
    }

    fn failure(&self, error: object_store::Error) -> Error {
        // The innermost cause, such as a refused connection, is not in the message itself.
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        let mut message = format!("{}: {error}", self.url);
        if !message.contains(&cause) {
            message += &format!(" ({cause})");
        }
        Error::Unavailable(message)
    }

    /// The answer to a request, whatever it is, if it comes in time.
    async fn in_time<T>(&self, request: impl Future<Output = T>) -> Result<T, Error> {
        let answer = tokio::time::timeout(PATIENCE, request).await;
        answer.map_err(|_| {
            let seconds = PATIENCE.as_secs();
            Error::Unavailable(format!("{} has not answered for {seconds} s", self.url))
        })
    }

    /// `None` if there is no such object.
    async fn if_found<T>(
        &self,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<Option<T>, Error> {
        match self.in_time(request).await? {
            Ok(answer) => Ok(Some(answer)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.failure(error)),
        }
    }

    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T, Error> {
        let answer = self.runtime.block_on(self.in_time(request))?;
        answer.map_err(|error| self.failure(error))
    }

    async fn fetch(&self, key: String) -> Result<Option<Object>, Error> {
        let request = async {
            let answer = self.store.get(&key.into()).await?;
            let version = UpdateVersion {
                e_tag: answer.meta.e_tag.clone(),
                version: answer.meta.version.clone(),
            };
            let bytes = answer.bytes().await?.into();
            Ok(Object { bytes, version })
        };
        self.if_found(request).await
    }

    pub fn get(&self, key: &str) -> Result<Option<Object>, Error> {
        self.runtime.block_on(self.fetch(key.into()))
    }

    /// The objects at `keys`, in their order.
    pub fn get_all(&self, keys: Vec<String>) -> Result<Vec<Option<Object>>, Error> {
        let requests = stream::iter(keys).map(|key| self.fetch(key));
        self.runtime
            .block_on(requests.buffered(AT_ONCE).try_collect())
    }

    /// `None` if there is no such object.
    pub fn size(&self, key: &str) -> Result<Option<u64>, Error> {
        let key = key.into();
        let found = self
            .runtime
            .block_on(self.if_found(self.store.head(&key)))?;
        Ok(found.map(|object| object.size))
    }

    /// Writes an object of any size to `out`, and gives whether there is one.
    pub fn download(&self, key: &str, out: &mut impl Write) -> Result<bool, Error> {
        let Some(size) = self.size(key)? else {
            return Ok(false);
        };
        for start in (0..size).step_by(PART_BYTES as usize) {
            let range = start..size.min(start + PART_BYTES);
            out.write_all(&self.wait(self.store.get_range(&key.into(), range))?)?;
        }
        Ok(true)
    }

    pub fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), Error> {
        self.wait(self.store.put(&key.into(), bytes.into()))
            .map(drop)
    }

    /// Writes an object only if it still has the `old` version, or with none only if it is absent.
    /// `false` may also mean that a try whose answer was lost has written it.
    pub fn put_if(
        &self,
        key: &str,
        bytes: Vec<u8>,
        old: Option<UpdateVersion>,
    ) -> Result<bool, Error> {
        use object_store::Error::{AlreadyExists, Precondition};
        let mode = old.map_or(PutMode::Create, PutMode::Update);
        self.wait(async {
            match self
                .store
                .put_opts(&key.into(), bytes.into(), mode.into())
                .await
            {
                Err(AlreadyExists { .. } | Precondition { .. }) => Ok(false),
                written => written.map(|_| true),
            }
        })
    }

    /// Sends a file, and holds only one part of it in memory.
    pub fn upload(&self, key: &str, path: &Path) -> Result<(), Error> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let part_bytes = PART_BYTES.max(size.div_ceil(MAX_PARTS));
        let next_part = || {
            let mut part = Vec::with_capacity(size.min(part_bytes) as usize);
            (&file).take(part_bytes).read_to_end(&mut part)?;
            Ok::<_, Error>(part)
        };
        if size <= part_bytes {
            return self.put(key, next_part()?);
        }

        let mut upload = self.wait(self.store.put_multipart(&key.into()))?;
        let sent = (0..size.div_ceil(part_bytes))
            .try_for_each(|_| self.wait(upload.put_part(next_part()?.into())))
            .and_then(|()| self.wait(upload.complete()).map(drop));
        if sent.is_err() {
            // If this fails too, the parts are left to the bucket's own rule for unfinished
            // uploads.
            let _ = self.wait(upload.abort());
        }
        sent
    }

    /// The objects in `folder`, or only those whose names sort after `after`.
    pub fn list(&self, folder: &str, after: Option<&str>) -> Result<Vec<ObjectMeta>, Error> {
        let folder = Key::from(folder);
        let mut listing = match after {
            Some(name) => {
                let offset = Key::from(format!("{folder}/{name}"));
                self.store.list_with_offset(Some(&folder), &offset)
            }
            None => self.store.list(Some(&folder)),
        };
        self.runtime.block_on(async {
            let mut objects = Vec::new();
            while let Some(object) = self.in_time(listing.next()).await? {
                objects.push(object.map_err(|error| self.failure(error))?);
            }
            Ok(objects)
        })
    }

    /// An object that is not there counts as deleted.
    pub fn delete(&self, keys: impl IntoIterator<Item = Key>) -> Result<(), Error> {
        let keys = Vec::from_iter(keys.into_iter().map(Ok));
        let mut answers = self.store.delete_stream(stream::iter(keys).boxed());
        self.runtime.block_on(async {
            while let Some(answer) = self.in_time(answers.next()).await? {
                self.if_found(async { answer }).await?;
            }
            Ok(())
        })
    }
}
