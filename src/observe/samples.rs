//! The usual scenario, which kubefault writes from `--sample` files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::json;

use super::error::Error;
use super::observer::Next;
use super::player::{Change, Player};
use crate::cluster::{
    ChartOptions, Client, Manifest, ManifestReader, Resource, Source, is_namespace, name_of,
    namespace_of, text_at,
};
use crate::course::{CREATE, DELETE, DELETE_AND_CREATE, RECREATE};

/// The objects of each sample file, in order.
pub struct Samples(Vec<Vec<Manifest>>);

impl Samples {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut reader = ManifestReader::default();
        let mut samples: Vec<Vec<Manifest>> = Vec::new();
        for path in paths {
            let rendered = Source::at(path).render(&mut reader, &ChartOptions::default());
            let mut manifests = rendered.map_err(Error::Manifest)?;
            for (manifest, number) in manifests.iter_mut().zip(1..) {
                give_name(manifest, number)?;
            }
            if let Some(first) = samples.first() {
                take_names(&mut manifests, first);
            }
            samples.push(manifests);
        }
        Ok(Self(samples))
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.0.iter().flatten()
    }

    /// The objects of the first sample.
    pub fn first(&self) -> &[Manifest] {
        self.0.first().map_or(&[], Vec::as_slice)
    }

    /// A project's samples often name a namespace that its manual has the reader create.
    pub fn make_namespaces(&self, client: &Client) -> Result<(), Error> {
        let objects = Vec::from_iter(self.manifests().map(|it| &it.object));
        let mut wanted = BTreeSet::from_iter(objects.iter().map(|it| namespace_of(it)));
        wanted.remove("");
        for own in objects.iter().filter(|it| is_namespace(it)) {
            wanted.remove(name_of(own));
        }
        let namespaces = Resource::known("v1", "Namespace", "namespaces", false);
        for name in wanted {
            match client.create(&namespaces, &json!({"metadata": {"name": name}})) {
                // Most exist already. If one is refused, applying its sample will say so.
                Err(error) if error.code().is_none() => return Err(error.into()),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn play(&self, player: &mut Player) -> Result<(), Error> {
        let (Some(first), Some(last)) = (self.0.first(), self.0.last()) else {
            return Ok(());
        };
        let mut changes = Vec::new();
        for (index, sample) in self.0.iter().enumerate() {
            let name = match index {
                0 => CREATE.to_owned(),
                _ => format!("update-{}", index + 1),
            };
            changes.push(Change::apply(&name, sample));
        }
        if let [_, .., last_update] = &mut changes[..] {
            last_update.created_so_in = Some(DELETE_AND_CREATE);
        }
        player.line_up(changes);
        player.line_up([Change::delete(DELETE)]);
        for _ in &self.0 {
            if player.next_change()? == Next::Stop {
                return Ok(());
            }
        }
        for (name, kind) in player.child_steps() {
            if player.step(&name, |player| player.delete_child(&kind))? == Next::Stop {
                return Ok(());
            }
        }
        if player.next_change()? == Next::Stop {
            return Ok(());
        }
        if player.step(RECREATE, |player| player.apply(first))? == Next::Stop {
            return Ok(());
        }
        // Another sample than the one just deleted shows what is wrongly carried over from it.
        let next = player.step(DELETE_AND_CREATE, |player| {
            match player.delete_samples()? {
                Next::GoOn => player.apply(last),
                Next::Stop => Ok(Next::Stop),
            }
        })?;
        if next == Next::GoOn
            && player
                .host
                .has_unfinished_jobs(player.belongings.client())?
        {
            player.step("finish-jobs", Player::finish_jobs)?;
        }
        Ok(())
    }
}

/// An object with only a `generateName` gets one name for good, so that later steps can find it.
fn give_name(manifest: &mut Manifest, number: usize) -> Result<(), Error> {
    if !name_of(&manifest.object).is_empty() {
        return Ok(());
    }
    let prefix = text_at(&manifest.object, "/metadata/generateName");
    if prefix.is_empty() {
        let origin = manifest.origin.clone();
        return Err(Error::UnnamedSample { origin });
    }
    let named = json!({"metadata": {"name": format!("{prefix}{number}"), "generateName": null}});
    json_patch::merge(&mut manifest.object, &named);
    Ok(())
}

/// Makes a later sample an update of the first, though its object has another name.
fn take_names(later: &mut [Manifest], first: &[Manifest]) {
    let originals = only_of_their_kinds(first);
    for (kind, index) in only_of_their_kinds(later) {
        if let Some(original) = originals.get(&kind) {
            let original = &first[*original].object;
            let metadata = &mut later[index].object["metadata"];
            metadata["name"] = name_of(original).into();
            metadata["namespace"] = namespace_of(original).into();
        }
    }
}

/// The index of each object whose kind no other has, by that kind.
fn only_of_their_kinds(manifests: &[Manifest]) -> BTreeMap<String, usize> {
    let mut indices: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, manifest) in manifests.iter().enumerate() {
        let kind = text_at(&manifest.object, "/kind");
        indices.entry(kind).or_default().push(index);
    }
    let mut only = BTreeMap::new();
    for (kind, indices) in indices {
        if let [index] = indices[..] {
            only.insert(kind.to_owned(), index);
        }
    }
    only
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_that_share_a_generate_name_get_names_of_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("jobs.yaml");
        let job = "{apiVersion: batch/v1, kind: Job, metadata: {generateName: train-}}";
        std::fs::write(&path, format!("{job}\n---\n{job}\n")).unwrap();
        let samples = Samples::read(&[path]).unwrap();
        let names = Vec::from_iter(samples.manifests().map(|it| name_of(&it.object)));
        assert_eq!(names, ["train-1", "train-2"]);
    }
}
