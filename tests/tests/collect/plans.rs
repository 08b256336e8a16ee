//! The plans of every CPU in the catalog, held against its tables by a check that shares nothing
//! with the planner.

use std::collections::BTreeSet;
use std::sync::Arc;

use pmuscope_shared::catalog::{Catalog, Model, ModelKind, is_core_pmu, terms};
use pmuscope_shared::counters::{
    CatalogTable, CountedEvent, Counter, Counts, Group, Member, Plan, Selection, Wants,
};
use pmuscope_shared::metric::{Analysis, Facts, Graph};
use pmuscope_tests::{json, pmuscope, root};

/// `PLAN_CATALOG` names another catalog than the built one.
fn catalog() -> Catalog {
    let path =
        std::env::var_os("PLAN_CATALOG").map_or(root().join("dist/pmuscope.catalog"), Into::into);
    Catalog::open(std::fs::read(path).unwrap()).unwrap()
}

/// The catalog's name in `NAME:u`, `NAME/terms/` or `pmu/NAME,terms/`, and its entry.
fn listed<'a>(
    catalog: &'a Catalog,
    model: &Model,
    member: &Member,
) -> Option<pmuscope_shared::catalog::Event<'a>> {
    let words = member.event.name.split(['/', ',', ':']);
    words
        .flat_map(|word| catalog.find_events(Some(model), word).unwrap())
        .find(|event| event.pmu == member.event.pmu)
}

fn check_group(catalog: &Catalog, model: &Model, group: &Group) {
    let pmu = &group.leader().pmu;
    let context = format!("{}: {:#?}", model.id, group.members);
    let stated = model
        .counters
        .iter()
        .find(|it| it.pmu == *pmu && it.generic > 0)
        .map(|it| it.generic);
    let general =
        stated.or((model.vendor() == "AMD" || model.architecture() == "arm64").then_some(6));
    let mut taken = BTreeSet::new();
    let mut registers = BTreeSet::new();
    for member in &group.members {
        let event = listed(catalog, model, member);
        let field = event.map_or(String::new(), |event| event.counters.to_lowercase());
        let code = |name| {
            event
                .and_then(|event| terms(event.encoding()).find(|term| term.0 == name)?.1)
                .unwrap_or(0)
        };
        // The kernel puts these two architectural events on a fixed or a general counter, whatever
        // they are called.
        let either = matches!((code("event"), code("umask")), (0x3c | 0xc0, 0));
        match member.counter {
            Counter::General(number) => {
                assert!(
                    general.is_none_or(|general| number < general)
                        || field.contains(&number.to_string()),
                    "{context}"
                );
                assert!(
                    field.is_empty()
                        || either
                        || field.split(',').any(|it| it == number.to_string()),
                    "{context}"
                );
            }
            Counter::Fixed(_) => assert!(
                field.is_empty() || either || field.starts_with("fixed"),
                "{context}"
            ),
            Counter::Topdown => assert_eq!(
                group.members[0].counter,
                Counter::Fixed(3),
                "slots must lead: {context}"
            ),
            Counter::Free => panic!("no counter: {context}"),
        }
        assert!(
            member.counter == Counter::Topdown || taken.insert(member.counter.to_string()),
            "shared: {context}"
        );
        let is_field = member.event.name.contains("topdown-")
            && !catalog
                .find_events(Some(model), "TOPDOWN.SLOTS")
                .unwrap()
                .iter()
                .all(|it| it.pmu != *pmu);
        assert_eq!(member.counter == Counter::Topdown, is_field, "{context}");
        registers.extend(
            ["offcore_rsp", "ldlat", "frontend"]
                .map(|name| (name, code(name)))
                .into_iter()
                .filter(|it| it.1 != 0),
        );
    }
    for (register, max_values) in [("offcore_rsp", 2), ("ldlat", 1), ("frontend", 1)] {
        assert!(
            registers.iter().filter(|it| it.0 == register).count() <= max_values,
            "{register}: {context}"
        );
    }
    // The watchdog needs the cycle counter, which AMD lacks, or else a general one.
    let has_cycle_counter = model.vendor() == "Intel" || model.architecture() == "arm64";
    let cycle_counter = if model.vendor() == "Intel" {
        "fixed 1"
    } else {
        "fixed 0"
    };
    let spare = general.is_none_or(|general| {
        taken.iter().filter(|it| it.starts_with("general")).count() < general as usize
    });
    assert!(
        !is_core_pmu(pmu) || spare || (has_cycle_counter && !taken.contains(cycle_counter)),
        "watchdog: {context}"
    );
}

/// Each metric has all its events, and in one group of each PMU unless the plan says otherwise.
fn check_metrics(model: &Model, wants: &Wants, plan: &Plan) {
    for want in &wants.wants {
        let holds = |group: &Group, name| {
            group
                .members
                .iter()
                .any(|member| member.names.contains(name))
        };
        for event in &want.events {
            let together = |group: &Group| {
                let beside = want
                    .events
                    .iter()
                    .filter(|it| it.attrs[0].pmu == event.attrs[0].pmu);
                !group.takes_counters()
                    || plan.split.contains(&want.name)
                    || beside.clone().all(|it| holds(group, &it.name))
            };
            assert!(
                plan.groups
                    .iter()
                    .any(|group| holds(group, &event.name) && together(group)),
                "{}: {}",
                model.id,
                want.name
            );
        }
    }
}

/// The engine finds, under the plan's names, every event of each metric that lacks none.
fn check_names(model: &Model, graph: &Arc<Graph>, selection: &Selection, plan: &Plan) {
    let groups = (0..)
        .zip(&plan.groups)
        .flat_map(|(at, group)| group.members.iter().map(move |member| (at, member)));
    let events = groups.flat_map(|(at, member)| {
        member.names.iter().map(move |name| CountedEvent {
            name: name.clone(),
            group: Some(at),
            ..CountedEvent::default()
        })
    });
    let constants = [
        ("smt_on", 1.0),
        ("core_wide", 0.0),
        ("target_cpu", 0.0),
        ("has_pmem", 0.0),
    ]
    .map(|(name, value)| (name.into(), value));
    let analysis = Analysis::new(
        graph.clone(),
        &Counts {
            events: events.collect(),
            constants: constants.into(),
            ..Counts::default()
        },
    );
    let chosen = selection.chosen(graph).unwrap();
    for (&id, needs) in chosen.iter().zip(graph.needs(&chosen, &Facts::NONE)) {
        // Retire latencies are not counted, and only a machine's driver names the events of
        // transactions.
        let excused = needs
            .events
            .iter()
            .any(|event| event.ends_with(":R") || event.ends_with("/R"));
        assert!(
            analysis.covers(id) || excused || graph[id].name.starts_with("tsx_"),
            "{}: {}",
            model.id,
            graph[id].name
        );
    }
}

#[test]
fn no_plan_breaks_a_counter_constraint() {
    let catalog = catalog();
    let mut groups = 0;
    for model in catalog
        .models()
        .iter()
        .filter(|model| model.kind() == ModelKind::Cpu && model.metrics > 0)
    {
        let table = CatalogTable::new(Some(&catalog), Some(model));
        let graph = Arc::new(Graph::of_model(&catalog, Some(model)).unwrap());
        let all = Selection {
            metrics: vec!["all".into()],
            ..Selection::default()
        };
        for selection in [1, 6]
            .map(|level| Selection {
                topdown: Some(level),
                ..Selection::default()
            })
            .into_iter()
            .chain([all])
        {
            let wants = selection.assumed_wants(&table, &graph).unwrap();
            let plan = wants.plan();
            assert!(
                selection.topdown.is_none() || wants.missing.is_empty(),
                "{}: {:?}",
                model.id,
                wants.missing
            );
            for group in plan.groups.iter().filter(|group| group.takes_counters()) {
                check_group(&catalog, model, group);
            }
            check_metrics(model, &wants, &plan);
            if wants.missing.is_empty() {
                check_names(model, &graph, &selection, &plan);
            }
            groups += plan.groups.len();
        }
    }
    assert!(groups > 1000, "only {groups} groups were checked");
}

#[test]
fn dry_run_shows_the_plan_for_another_cpu() {
    let plan = json(
        pmuscope().args("stat --dry-run --cpu sapphirerapids --topdown --format json".split(' ')),
    );
    let group = &plan["groups"][0];
    assert_eq!(
        (&group["running"], &group["events"][0]["counter"]),
        (&1.0.into(), &"fixed 3".into()),
        "{plan}"
    );
    assert_eq!(
        (&plan["passes"], plan["split"].as_array().unwrap().len()),
        (&1.into(), 0),
        "{plan}"
    );
}
