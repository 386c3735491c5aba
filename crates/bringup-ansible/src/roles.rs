//! Finds roles, in folders and in collections, and loads their variables and dependencies.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use bringup_model::yaml::Node;
use rustc_hash::FxHashMap;

use crate::config::Config;
use crate::files::{Files, children, folder_of, normalised};
use crate::syntax::RoleEntry;
use crate::variables::{Layer, PlayScope, Vars};

const MAX_DEPENDENCY_DEPTH: usize = 20;

pub(crate) struct Role {
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
    pub(crate) defaults: Vars,
    pub(crate) vars: Vars,
    /// Each with its role, if that was found.
    pub(crate) dependencies: Vec<(RoleEntry, Option<Rc<Role>>)>,
    /// All that it depends on at any depth, the one whose variables are strongest first.
    below: Vec<Rc<Role>>,
    pub(crate) allows_duplicates: bool,
    pub(crate) has_tasks: bool,
    collections: Vec<String>,
}

impl Role {
    pub(crate) fn with_dependencies(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        std::iter::once(self).chain(&self.below)
    }

    /// Whether a name starts with this role's, as the names that are a role's own do by convention.
    pub(crate) fn has_prefix_of(&self, name: &str) -> bool {
        name.trim_start_matches('_')
            .strip_prefix(&self.name.replace('-', "_"))
            .is_some_and(|rest| rest.starts_with('_'))
    }

    /// Whether its README, its `meta/` or a comment in its `defaults/` has this word.
    pub(crate) fn mentions(&self, files: &mut Files, name: &str) -> bool {
        let paths = ["", "meta", "defaults", "docs"].into_iter().flat_map(|folder| children(&self.folder.join(folder)));
        paths
            .filter(|path| path.is_file())
            .any(|path| files.source(&path).is_ok_and(|source| source.text.contains(name)))
    }

    pub(crate) fn is_same(a: Option<&Rc<Self>>, b: Option<&Rc<Self>>) -> bool {
        a.map(|role| role.folder.as_os_str()) == b.map(|role| role.folder.as_os_str())
    }
}

/// The files of `defaults/` and `vars/` to load.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub(crate) defaults: String,
    pub(crate) vars: String,
}

impl Default for Variant {
    fn default() -> Self {
        Self { defaults: "main".into(), vars: "main".into() }
    }
}

pub(crate) struct Roles {
    role_folders: Vec<PathBuf>,
    collection_folders: Vec<PathBuf>,
    /// `None` while it is being loaded.
    loaded: FxHashMap<(PathBuf, Variant), Option<Rc<Role>>>,
    depth: usize,
}

impl Roles {
    pub(crate) fn new(config: &Config) -> Self {
        let (role_folders, collection_folders) = (config.role_folders(), config.collection_folders());
        Self { role_folders, collection_folders, loaded: FxHashMap::default(), depth: 0 }
    }

    /// `caller` is the folder of the role that asks, and the collections that it lists.
    fn find(
        &self,
        files: &mut Files,
        name: &str,
        play: &PlayScope,
        caller: Option<(&Path, &[String])>,
    ) -> Option<PathBuf> {
        let near = caller.map_or(play.folder.as_path(), |(folder, _)| folder);
        let listed = caller.iter().flat_map(|(_, collections)| *collections).chain(&play.collections);
        for qualified in std::iter::once(name.to_owned()).chain(listed.map(|it| format!("{it}.{name}"))) {
            if let Some(folder) =
                self.in_collection(files, &qualified, "roles", &play.folder, near).filter(|it| it.is_dir())
            {
                return Some(folder);
            }
        }
        let siblings = caller.map(|(folder, _)| folder_of(folder).to_owned());
        let folders = [play.folder.join("roles")].into_iter().chain(self.role_folders.clone()).chain(siblings);
        let folders = folders.chain([play.folder.clone(), files.absolute(Path::new(""))]);
        folders.map(|folder| normalised(&folder.join(name))).find(|folder| !name.is_empty() && folder.is_dir())
    }

    /// Where `namespace.collection.name` would be, in an installed collection or in the one whose source holds `near`.
    pub(crate) fn in_collection(
        &self,
        files: &mut Files,
        name: &str,
        kind: &str,
        playbook_folder: &Path,
        near: &Path,
    ) -> Option<PathBuf> {
        let [namespace, collection, rest] = name.splitn(3, '.').collect::<Vec<_>>()[..] else { return None };
        let is_this_one = |folder: &&Path| {
            let galaxy = folder.join("galaxy.yml");
            let names =
                |root: &Node| ["namespace", "name"].map(|key| root.get(key).and_then(Node::as_str).map(String::from));
            files.is_file(&galaxy)
                && files.parsed(&galaxy, |_, root| Ok(root.map(names))).flatten()
                    == Some([Some(namespace.into()), Some(collection.into())])
        };
        let own = near.ancestors().take(4).find(is_this_one).map(Path::to_owned);
        let roots = [playbook_folder.join("collections")].into_iter().chain(self.collection_folders.clone());
        let installed = roots.flat_map(|root| [root.join("ansible_collections"), root]);
        let mut folders = own.into_iter().chain(installed.map(|root| root.join(namespace).join(collection)));
        Some(folders.find(|folder| folder.is_dir())?.join(kind).join(rest.replace('.', "/")))
    }

    pub(crate) fn get(
        &mut self,
        files: &mut Files,
        name: &str,
        play: &PlayScope,
        caller: Option<&Rc<Role>>,
        variant: Variant,
    ) -> Option<Rc<Role>> {
        let folder = self.find(files, name, play, caller.map(|role| (&*role.folder, &*role.collections)))?;
        self.load(files, folder, play, variant)
    }

    fn load(&mut self, files: &mut Files, folder: PathBuf, play: &PlayScope, variant: Variant) -> Option<Rc<Role>> {
        let key = (folder.clone(), variant);
        if self.loaded.contains_key(&key) || self.depth > MAX_DEPENDENCY_DEPTH {
            return self.loaded.get(&key)?.clone();
        }
        self.loaded.insert(key.clone(), None);
        let meta = files.with_extension(&folder.join("meta"), "main").and_then(|path| {
            files.parsed(&path, |reader, root| {
                let field = |key| root.and_then(|root| root.get(key));
                let listed = field("collections").map(Node::items).unwrap_or_default().iter().filter_map(Node::as_str);
                let allows_duplicates =
                    field("allow_duplicates").is_some_and(|it| reader.value(it).as_flag() == Some(true));
                Ok((reader.role_entries(field("dependencies")), listed.map(String::from).collect(), allows_duplicates))
            })
        });
        let (entries, collections, allows_duplicates): (Vec<RoleEntry>, Vec<String>, bool) = meta.unwrap_or_default();
        self.depth += 1;
        let mut dependencies = Vec::new();
        for entry in entries {
            let found =
                entry.name.as_str().and_then(|name| self.find(files, name, play, Some((&folder, &collections))));
            dependencies.push((entry, found.and_then(|found| self.load(files, found, play, Variant::default()))));
        }
        self.depth -= 1;
        let mut below: Vec<Rc<Role>> = Vec::new();
        for role in dependencies.iter().rev().filter_map(|(_, role)| role.as_ref()).flat_map(Role::with_dependencies) {
            if !below.iter().any(|known| Rc::ptr_eq(known, role)) {
                below.push(Rc::clone(role));
            }
        }
        let role = Rc::new(Role {
            name: folder.file_name().unwrap_or_default().to_string_lossy().into(),
            defaults: files.named_vars(&folder.join("defaults"), &key.1.defaults, Layer::RoleDefault),
            vars: files.named_vars(&folder.join("vars"), &key.1.vars, Layer::RoleVar),
            has_tasks: folder.join("tasks").is_dir(),
            folder,
            dependencies,
            below,
            allows_duplicates,
            collections,
        });
        self.loaded.insert(key, Some(Rc::clone(&role)));
        Some(role)
    }
}
